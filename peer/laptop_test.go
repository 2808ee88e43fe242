//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/transcript"
)

const loopback = "/ip4/127.0.0.1/tcp/0"

// laptop is a home folder, on which peers run as real processes.
type laptop struct {
	t    *testing.T
	home string
	// wrapper is a command that each peer runs under.
	wrapper []string
	// watch, if set, also gets what each peer prints.
	watch io.Writer
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript.Transcript
}

func newLaptop(t *testing.T) laptop {
	skipIfShort(t)
	return laptop{t: t, home: t.TempDir(), watch: io.Discard}
}

func (l laptop) under(wrapper ...string) laptop {
	l.wrapper = wrapper
	return l
}

func (l laptop) path(name string) string { return filepath.Join(l.home, name) }

func (l laptop) write(name, content string) string {
	if err := os.WriteFile(l.path(name), []byte(content), 0o600); err != nil {
		l.t.Fatal(err)
	}
	return l.path(name)
}

func (l laptop) read(name string) string {
	content, err := os.ReadFile(l.path(name))
	if err != nil {
		l.t.Fatal(err)
	}
	return string(content)
}

func (l laptop) start(args ...string) *process {
	command := slices.Concat(l.wrapper, []string{"peer"}, args)
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute) // a stuck peer fails its own test
	l.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, command[0], command[1:]...), t: l.t}
	p.Env = append(os.Environ(), "HOME="+l.home, "XDG_CONFIG_HOME="+l.home, "TMPDIR="+l.home, "GORACE=atexit_sleep_ms=0")
	p.Stdout, p.Stderr, p.SysProcAttr = io.MultiWriter(&p.stdout, l.watch), io.MultiWriter(&p.stderr, l.watch), &syscall.SysProcAttr{Setpgid: true}
	if err := p.Start(); err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = p.Wait() }) // the test's context has killed it
	return p
}

func (p *process) await(pattern string) string {
	p.t.Helper()
	return p.stdout.Await(p.t, pattern)
}

func (p *process) signal(signal syscall.Signal) *process {
	if err := p.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *process) succeeds() string {
	p.t.Helper()
	if err := p.Wait(); err != nil {
		p.t.Fatalf("%v: %v\n%s%s", p.Args[1:3], err, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

func (p *process) fails(code int, pattern string) {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != code || !regexp.MustCompile(`\Apeer: .*`+pattern+`.*\n\z`).MatchString(p.stderr.String()) {
		p.t.Errorf("got %v and %q, want exit code %d and one line that matches %q", err, &p.stderr, code, pattern)
	}
}

// startAuthority returns the address to start it on again.
func (l laptop) startAuthority(flags ...string) (authority *process, address string) {
	authority = l.start(append([]string{"--role", "ta", "--listen", loopback}, flags...)...)
	authority.await("waiting for clouds and users")
	return authority, authority.await(`listening on (\S+?)/p2p/`)
}

func (l laptop) invites(users int) (cloud string, forUsers []string) {
	return strings.TrimSpace(l.start("invite", "--cloud").succeeds()), strings.Fields(l.start("invite", "--count", fmt.Sprint(users)).succeeds())
}

func (l laptop) startCloud(invite, task string, flags ...string) *process {
	return l.start(append([]string{"--role", "cloud", "--invite", invite, "--task", task, "--out", l.path("truths.csv"), "--listen", loopback}, flags...)...)
}

func (l laptop) startUser(invite, readings string, flags ...string) *process {
	return l.start(append([]string{"--role", "user", "--invite", invite, "--readings", readings}, flags...)...)
}

func exampleReadings(k int) string { return fmt.Sprintf("../examples/user-%d.csv", k%5+1) }
