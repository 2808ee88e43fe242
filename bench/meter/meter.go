// Package meter measures what work costs, and prints the figures.
package meter

import (
	"syscall"
	"time"
)

// CPU is the time that this process has computed for, in the kernel too. Unlike
// the wall clock, it hardly depends on what else the machine is doing.
func CPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for an unknown target
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Add runs work, and adds its CPU time to total.
func Add(total *time.Duration, work func()) {
	start := CPU()
	work()
	*total += CPU() - start
}

// Round is one private sum of every user's vector, and what it cost.
type Round struct {
	Sum              []int64
	Users, Servers   time.Duration // all of each
	Upload, Download int           // bytes, for one user
}

// PlainSum is what a round must come to.
func PlainSum(vectors [][]int64) []int64 {
	sum := make([]int64, len(vectors[0]))
	for _, vector := range vectors {
		for i, word := range vector {
			sum[i] += word
		}
	}
	return sum
}
