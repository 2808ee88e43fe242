package share

import (
	"math/bits"
	"sync"

	"github.com/soothsum/soothsum/internal/field"
)

// spare lends working space, which has whatever its last borrower left in it.
type spare[T field.Element | uint64 | byte] struct{ bySize [bits.UintSize]sync.Pool }

var (
	spareNumbers spare[field.Element]
	spareWords   spare[uint64]
	spareBytes   spare[byte]
)

// classOf is the exponent of the least power of two that has room for n.
func classOf(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

func (s *spare[T]) borrow(n int) *[]T {
	class := classOf(n)
	lent, found := s.bySize[class].Get().(*[]T)
	if !found || cap(*lent) < n {
		room := n
		if n < waveSize { // so that it will do for any borrower of its class
			room = 1 << class
		}
		return new(make([]T, n, room))
	}
	*lent = (*lent)[:n]
	return lent
}

func (s *spare[T]) giveBack(lent *[]T) { s.bySize[classOf(len(*lent))].Put(lent) }
