package bootstrap

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/libp2p/go-libp2p/core/sec"
)

// countedConn counts the writes that have begun, and signals each.
type countedConn struct {
	net.Conn
	writes  atomic.Int32
	writing chan struct{}
}

func (c *countedConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	c.writing <- struct{}{}
	return c.Conn.Write(p)
}

// securePipe has no buffer, so a write lasts until the other end has read it.
func securePipe(t *testing.T) (sender, receiver sec.SecureConn, beneath *countedConn) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	client, server := must(newTimelessTLS("", must(NewIdentity()))), must(newTimelessTLS("", must(NewIdentity())))
	accepted := make(chan sec.SecureConn)
	go func() { accepted <- must(server.SecureInbound(t.Context(), far, "")) }()
	beneath = &countedConn{Conn: near, writing: make(chan struct{}, 100)}
	sender = must(client.SecureOutbound(t.Context(), beneath, server.local))
	receiver = <-accepted
	for range beneath.writes.Swap(0) {
		<-beneath.writing
	}
	return sender, receiver, beneath
}

func TestSeveralTLSRecordsTakeOneWrite(t *testing.T) {
	sender, receiver, beneath := securePipe(t)
	for _, size := range []int{4 * recordBytes, 1, recordBytes + 1, 1 << 20} {
		sent, got := make([]byte, size), make([]byte, size)
		rand.Read(sent)
		written := make(chan int)
		go func() { written <- must(sender.Write(sent)) }()
		must(io.ReadFull(receiver, got))
		if n, writes := <-written, beneath.writes.Swap(0); n != size || writes != 1 || !bytes.Equal(got, sent) {
			t.Errorf("%d of %d bytes took %d writes; intact: %t", n, size, writes, bytes.Equal(got, sent))
		}
	}
}

func TestClosingBreaksOffAStalledBatch(t *testing.T) {
	sender, _, beneath := securePipe(t)
	failed := make(chan error)
	go func() {
		_, err := sender.Write(make([]byte, 4*recordBytes))
		failed <- err
	}()
	<-beneath.writing
	check(t, sender.Close())
	if <-failed == nil {
		t.Error("a write that nobody read has succeeded")
	}
}
