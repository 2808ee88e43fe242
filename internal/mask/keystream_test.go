package mask

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// Each stream is long enough for its counter to carry into a third byte.
func TestTheKeystreamIsTheStandardLibrarys(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 20 {
		var key [keyBytes]byte
		_, _ = source.Read(key[:])
		ours, standard := newKeystream(&key), newPortableKeystream(&key)
		var got, want streamBuffer
		for at := 0; at < 1<<20+blockBytes; {
			lengths := []int{0, limbBytes, 512, blockBytes, random.IntN(blockBytes)}
			n := lengths[random.IntN(len(lengths))]
			if !bytes.Equal(ours.next(&got, n), standard.next(&want, n)) {
				t.Fatalf("%d bytes from %d on differ", n, at)
			}
			at += n
		}
	}
}
