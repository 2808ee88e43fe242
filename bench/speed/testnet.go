package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// played is what one `peer testnet --in-process` cost.
type played struct {
	wall, cpu time.Duration
	peakBytes int
	// weighed has the CPU time so far as each weighing round closed. Between two
	// of them lies one whole round, key and saves included.
	weighed []time.Duration
}

func playTestnet(peer string, flags ...string) (p played, err error) {
	dir, err := os.MkdirTemp("", "soothsum-bench-")
	if err != nil {
		return p, err
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command(peer, append([]string{"testnet", "--in-process", "--seed", "1", "--out", filepath.Join(dir, "truths.csv")}, flags...)...)
	cmd.Stderr = os.Stderr
	progress, err := cmd.StdoutPipe()
	if err != nil {
		return p, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return p, err
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.Contains(lines.Text(), " (weights): ") {
			p.weighed = append(p.weighed, cpuOf(cmd.Process.Pid))
		}
	}
	if err := cmd.Wait(); err != nil {
		return p, fmt.Errorf("%s testnet: %w", peer, err)
	}
	p.wall = time.Since(start)
	p.cpu, p.peakBytes = costOf(cmd.ProcessState)
	return p, nil
}

func costOf(ended *os.ProcessState) (cpu time.Duration, peakBytes int) {
	return ended.UserTime() + ended.SystemTime(), int(ended.SysUsage().(*syscall.Rusage).Maxrss) << 10
}

// cpuOf reads a child's CPU clock, the one that clock_getcpuclockid(3) names.
func cpuOf(pid int) time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &spent) // a child has a clock until it is waited for
	return time.Duration(spent.Nano())
}
