package bootstrap

import (
	"bytes"
	"crypto/rand"
	"io"
	"testing"
	"testing/synctest"

	"github.com/libp2p/go-libp2p/core/network"
)

// fullStream has all its bytes ready to be read.
type fullStream struct {
	network.Stream
	unread *bytes.Reader
}

func (s fullStream) Read(p []byte) (int, error) { return s.unread.Read(p) }
func (fullStream) Close() error                 { return nil }
func (fullStream) Reset() error                 { return nil }

func TestReadingAheadIsBoundedAndLosesNothing(t *testing.T) {
	sent := make([]byte, 3*maxReadAhead+1)
	rand.Read(sent)
	synctest.Test(t, func(t *testing.T) {
		source := fullStream{unread: bytes.NewReader(sent)}
		stream := readAhead(source)
		synctest.Wait()
		if taken := len(sent) - source.unread.Len(); taken != maxReadAhead {
			t.Errorf("it read %d bytes ahead", taken)
		}
		if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("got %d bytes: %v", len(got), err)
		}
	})
}

// synctest fails a test that leaves a goroutine waiting.
func TestReadingAheadStopsWithItsStream(t *testing.T) {
	for _, end := range []func(network.Stream) error{network.Stream.Close, network.Stream.Reset} {
		synctest.Test(t, func(t *testing.T) {
			stream := readAhead(fullStream{unread: bytes.NewReader(make([]byte, 2*maxReadAhead))})
			synctest.Wait()
			check(t, end(stream))
		})
	}
}
