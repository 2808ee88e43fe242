package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/soothsum/soothsum/bench/meter"
)

// usage is what a peer has spent. Its bytes are those that TCP carried, both ways.
type usage struct{ cpu, bytes float64 }

func (u usage) plus(other usage) usage  { return usage{u.cpu + other.cpu, u.bytes + other.bytes} }
func (u usage) minus(other usage) usage { return u.plus(other.times(-1)) }
func (u usage) times(n float64) usage   { return usage{n * u.cpu, n * u.bytes} }

func (u usage) String() string {
	if u.cpu <= 0 && u.bytes <= 0 {
		return ""
	}
	return meter.Time(time.Duration(max(u.cpu, 0))) + ", " + meter.Bytes(int(max(u.bytes, 0)))
}

// An account is that of one peer, which may be started several times.
type account struct {
	bytes atomic.Int64

	mu      sync.Mutex
	running *exec.Cmd
	// ended is the CPU time of its earlier processes.
	ended time.Duration
}

func (a *account) start(cmd *exec.Cmd) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	a.running = cmd
	return nil
}

// wait returns when its process has ended. Only the goroutine that starts the account's processes may call it.
func (a *account) wait() error {
	cmd := a.running
	if cmd == nil {
		return nil
	}
	err := cmd.Wait()
	cpu, _ := costOf(cmd.ProcessState)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running, a.ended = nil, a.ended+cpu
	return err
}

func (a *account) usage() usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	cpu := a.ended
	if a.running != nil {
		cpu += cpuOf(a.running.Process.Pid)
	}
	return usage{float64(cpu), float64(a.bytes.Load())}
}

// sockets are those that its process has, named as in /proc.
func (a *account) sockets() (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running == nil {
		return nil
	}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", a.running.Process.Pid)) // the pattern is well formed
	for _, file := range files {
		if target, err := os.Readlink(file); err == nil {
			names = append(names, target)
		}
	}
	return names
}

// Write counts bytes.
func (a *account) Write(p []byte) (int, error) {
	a.bytes.Add(int64(len(p)))
	return len(p), nil
}

// forward passes a listener's callers on to a server. It charges their bytes to that, and to any account that has called.
func forward(listener net.Listener, to string, server *account, callers *callers) {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outer.Close()
			payers := []io.Writer{server}
			if caller := callers.of(outer); caller != nil {
				payers = append(payers, caller)
			}
			inner, err := net.Dial("tcp", to)
			if err != nil {
				return
			}
			pass := func(to, from net.Conn) {
				_, _ = io.Copy(to, io.TeeReader(from, io.MultiWriter(payers...))) // either end may hang up
				to.Close()
			}
			go pass(inner, outer)
			pass(outer, inner)
		}()
	}
}

// callers finds whose process is at the other end of a connection on loopback.
type callers struct {
	accounts []*account

	mu sync.Mutex
	// A look at /proc is slow, so it serves all the connections that came before it.
	lookedAt time.Time
	byEnds   map[string]*account
}

// of is nil for a caller that has no account.
func (c *callers) of(conn net.Conn) *account {
	accepted := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lookedAt.Before(accepted) {
		c.look()
	}
	hex := func(address net.Addr) string { return fmt.Sprintf("0100007F:%04X", address.(*net.TCPAddr).Port) }
	return c.byEnds[hex(conn.RemoteAddr())+hex(conn.LocalAddr())]
}

func (c *callers) look() {
	c.lookedAt, c.byEnds = time.Now(), map[string]*account{}
	owners := map[string]*account{}
	for _, a := range c.accounts {
		for _, socket := range a.sockets() {
			owners[socket] = a
		}
	}
	table, _ := os.ReadFile("/proc/net/tcp") // without it no caller is charged, which the figures would show
	for line := range strings.Lines(string(table)) {
		const local, remote, inode = 1, 2, 9
		fields := strings.Fields(line)
		if owner := owners["socket:["+fields[inode]+"]"]; owner != nil {
			c.byEnds[fields[local]+fields[remote]] = owner
		}
	}
}
