//go:build !js

package bootstrap

import (
	"net"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"
)

// batchingConn turns several writes into one. TLS writes each record of 16 KiB by
// itself, so a frame of yamux would otherwise take four system calls and four packets.
type batchingConn struct {
	net.Conn

	mu      sync.Mutex
	holding bool
	held    pool.Buffer
}

// hold keeps back what is written, until flush.
func (c *batchingConn) hold(expected int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = true
	c.held.Grow(expected)
}

func (c *batchingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holding {
		return c.held.Write(p)
	}
	return c.Conn.Write(p)
}

func (c *batchingConn) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.held.Reset()
	c.holding = false
	_, err := c.held.WriteTo(c.Conn)
	return err
}
