package share

import (
	"fmt"
	"math/bits"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/soothsum/soothsum/internal/field"
)

// spare lends working space, which has whatever its last borrower left in it.
type spare[T field.Element | uint64 | byte] struct{ bySize [bits.UintSize]sync.Pool }

var (
	spareNumbers spare[field.Element]
	spareWords   spare[uint64]
	spareBytes   spare[byte]
)

func (s *spare[T]) borrow(n int) *[]T {
	lent, found := s.bySize[bits.Len(uint(n))].Get().(*[]T)
	if !found || cap(*lent) < n {
		return new(make([]T, n))
	}
	*lent = (*lent)[:n]
	return lent
}

func (s *spare[T]) giveBack(lent *[]T) { s.bySize[bits.Len(uint(len(*lent)))].Put(lent) }

// onAllCores does n pieces of work that share nothing, and that neither send nor stop. A panic in one is the caller's.
func onAllCores(n int, work func(i int)) {
	var next atomic.Int64
	worker := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			work(int(i))
		}
	}
	var others sync.WaitGroup
	var fault atomic.Pointer[string]
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					fault.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			worker()
		})
	}
	worker()
	others.Wait()
	if cause := fault.Load(); cause != nil {
		panic(*cause)
	}
}
