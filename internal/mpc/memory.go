package mpc

import (
	"runtime/debug"
	"sync"
)

// From manyRows on, shares are nearly all of a server's heap. They hold no pointers, so collecting costs
// little, and Go's usual room for as much garbage again would be gigabytes.
const manyRows, garbagePercent = 1 << 18, 25

// collector is the process's, which several runs can share.
var collector struct {
	sync.Mutex
	runs, usual int
}

// collectOften lasts until restore is called.
func collectOften() (restore func()) {
	collector.Lock()
	defer collector.Unlock()
	if collector.runs++; collector.runs == 1 {
		collector.usual = debug.SetGCPercent(garbagePercent)
	}
	return func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.runs--; collector.runs == 0 {
			debug.SetGCPercent(collector.usual)
		}
	}
}
