package share

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/soothsum/soothsum/internal/field"
)

// inBackground starts work that neither sends nor stops. A panic in it is that of whoever waits.
func inBackground(work func()) (wait func()) {
	fault := make(chan string, 1)
	go func() {
		defer close(fault)
		defer func() {
			if cause := recover(); cause != nil {
				fault <- fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		work()
	}()
	return func() {
		if cause, failed := <-fault; failed {
			panic(cause)
		}
	}
}

// onAllCores does n pieces of such work, which share nothing.
func onAllCores(n int, work func(i int)) {
	var next atomic.Int64
	worker := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			work(int(i))
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		wait := inBackground(worker)
		defer wait()
	}
	worker()
}

// fewEntries take less time to work on than another core takes to wake.
const fewEntries = blockSize

// onCoresFor is [onAllCores] for work on about so many entries in all.
func onCoresFor(entries, n int, work func(i int)) {
	if entries >= fewEntries {
		onAllCores(n, work)
		return
	}
	for i := range n {
		work(i)
	}
}

// stretchSize is how many entries of a very long vector one core takes at a time.
const stretchSize = 8 * blockSize

func stretchesIn(n int) int { return (n + stretchSize - 1) / stretchSize }

// inStretches works through n entries. It takes all cores for a step that could not be cut in blocks.
func inStretches(n int, work func(stretch span)) { inStretchesOf(n, stretchSize, work) }

func inStretchesOf(n, size int, work func(stretch span)) {
	if n <= size {
		work(span{0, n})
		return
	}
	onAllCores((n+size-1)/size, func(i int) { work(span{i * size, min((i+1)*size, n)}) })
}

// dot is [field.Dot], in stretches.
func dot(a, b []field.Element) field.Element {
	if len(a) <= stretchSize {
		return field.Dot(a, b)
	}
	sums := make([]field.Element, stretchesIn(len(a)))
	inStretches(len(a), func(s span) { sums[s.from/stretchSize] = field.Dot(s.of(a), s.of(b)) })
	return field.Total(sums)
}

// addMultiple is [field.AddMultiple], in stretches.
func addMultiple(sum, a []field.Element, k field.Element, b []field.Element) {
	if len(sum) <= stretchSize {
		field.AddMultiple(sum, a, k, b)
		return
	}
	inStretches(len(sum), func(s span) { field.AddMultiple(s.of(sum), s.of(a), k, s.of(b)) })
}

// addTo adds terms to sums, in stretches.
func addTo(sums, terms []field.Element) {
	inStretches(len(sums), func(s span) { field.Add(s.of(sums), s.of(sums), s.of(terms)) })
}
