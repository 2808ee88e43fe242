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

// owns reports whether its process has a socket, which is named as in /proc.
func (a *account) owns(socket string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running == nil {
		return false
	}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", a.running.Process.Pid)) // the pattern is well formed
	for _, file := range files {
		if target, err := os.Readlink(file); err == nil && target == socket {
			return true
		}
	}
	return false
}

// Write counts bytes.
func (a *account) Write(p []byte) (int, error) {
	a.bytes.Add(int64(len(p)))
	return len(p), nil
}

// forward passes a listener's callers on to a server. It charges their bytes to that, and to any account that has called.
func forward(listener net.Listener, to string, server *account, accounts []*account) {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outer.Close()
			payers, socket := []io.Writer{server}, callersSocket(outer)
			for _, a := range accounts {
				if a.owns(socket) {
					payers = append(payers, a)
				}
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

// callersSocket finds the other end of a connection on loopback.
func callersSocket(conn net.Conn) string {
	hex := func(address net.Addr) string { return fmt.Sprintf("0100007F:%04X", address.(*net.TCPAddr).Port) }
	table, _ := os.ReadFile("/proc/net/tcp") // without it no caller is charged, which the figures would show
	_, line, found := strings.Cut(string(table), hex(conn.RemoteAddr())+" "+hex(conn.LocalAddr()))
	if !found {
		return ""
	}
	line, _, _ = strings.Cut(line, "\n")
	const inode = 6
	return "socket:[" + strings.Fields(line)[inode] + "]"
}
