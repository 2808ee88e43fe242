package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/soothsum/soothsum/bench/meter"
)

// An inputSize is how large one column of the table makes each input.
type inputSize struct{ side, rows, users, invites, hours int }

var inputSizes = [2]inputSize{{side: 10, rows: 1000, users: 20, invites: 10, hours: 24}, {side: 316, rows: 250_000, users: 1000, invites: 10_000, hours: 30 * 24}}

// historySide is the most cells each way that a history has, since it has them every hour.
const historySide = 50

type timing struct {
	name, input string
	cpu         time.Duration
	peak        string
}

// A stopwatch runs `peer` in a folder of made-up inputs. It keeps the first failure, and runs nothing after it.
type stopwatch struct {
	ctx       context.Context
	peer, dir string
	servers   []*exec.Cmd
	timings   []timing
	err       error
}

// everyCommand times each command and each request to the results page, on a small input and a large one.
func everyCommand(peer string) error {
	peer, err := filepath.Abs(peer)
	small, smallErr := timeCommands(peer, inputSizes[0])
	large, largeErr := timeCommands(peer, inputSizes[1])
	if err := cmp.Or(err, smallErr, largeErr); err != nil {
		return err
	}
	meter.Table("Commands and pages", "Command or request", "Small input", "CPU", "Peak memory", "Large input", "CPU", "Peak memory")
	for i, s := range small {
		l := large[i]
		beside := []string{l.input, meter.Time(l.cpu), l.peak}
		if l.input == s.input {
			beside = make([]string, len(beside))
		}
		meter.Row(append([]string{"`" + s.name + "`", s.input, meter.Time(s.cpu), s.peak}, beside...)...)
	}
	return nil
}

func timeCommands(peer string, size inputSize) ([]timing, error) {
	dir, err := os.MkdirTemp("", "soothsum-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	defer stop()
	w := &stopwatch{ctx: ctx, peer: peer, dir: dir, err: makeUpInputs(dir, size)}
	w.offline(size)
	w.online(size)
	for _, server := range w.servers {
		_, _ = server.Process.Kill(), server.Wait() // it may have ended already
	}
	w.stoppedAuthority(size)
	return w.timings, w.err
}

func (w *stopwatch) offline(size inputSize) {
	cells, rows, users := howMany(size.side*size.side, "cells"), howMany(size.rows, "rows"), howMany(size.users, "users")
	w.time("--help", "", "")
	w.time("id", "", "--dir ta")
	w.time("init", "", "new.toml")
	w.run("page warm") // the first build fills Go's cache
	w.time("page", "built from source", "site")
	w.time("check", cells, "--task map.toml")
	for _, format := range logFormats {
		w.time("check --readings log."+format, rows, "--task map.toml")
	}
	for _, protocol := range []string{"rounds", "mpc"} {
		w.time("solve --protocol "+protocol, users+", "+cells, fmt.Sprint("--task map.toml --seed 1 --out solved.csv --users ", size.users))
	}
	w.time("check --task campaign.toml", "", "")
	w.time("solve --task campaign.toml", users, fmt.Sprint("--seed 1 --out hours.csv --summary months.csv --users ", size.users))
	w.time("audit --task campaign.toml", howMany(min(size.users, 200), "users"), fmt.Sprint("--seed 1 --users ", min(size.users, 200)))
	audited := min(size.users, 100)
	w.time("audit", howMany(audited, "users"), fmt.Sprint("--seed 1 --users ", audited))
	w.time("testnet", howMany(fullUsers, "users")+", "+cells, "--in-process --task map.toml --readings full.csv --seed 1 --out truths.csv --out truths.json --out truths.geojson")
	for _, format := range []string{"csv", "json", "geojson"} {
		w.time("verify truths."+format, cells, "")
	}
	for _, flags := range []string{"--out all.csv", "--out all.geojson", "--average hour --out hours.csv"} {
		w.time("results "+flags, size.history(), "--dir cloud")
	}
}

// stoppedAuthority has each command do all of its work, which a running authority would share.
func (w *stopwatch) stoppedAuthority(size inputSize) {
	invites := howMany(size.invites, "invites")
	made := strings.Fields(w.time("invite --count", invites, fmt.Sprint(size.invites, " --dir ta")))
	w.time("members", invites, "--dir ta")
	w.time("revoke", "a tenth of "+invites, "--dir ta "+strings.Join(made[:len(made)/10], " "))
	w.time("invite --names names.txt", invites, "--dir ta")
	w.time("invite --replace", "one of "+invites, "volunteer0 --dir ta")
}

// online asks a real cloud's page once for each thing. A request's memory is the cloud's peak so far.
func (w *stopwatch) online(size inputSize) {
	w.serve("--role ta --dir ta --listen /ip4/127.0.0.1/tcp/0")
	invite := w.run("invite --dir ta --cloud")
	cloud, progress := w.serve("--role cloud --dir cloud --task hourly.toml --http 127.0.0.1:0 --invite " + invite)
	address := ""
	for w.err == nil && address == "" {
		line, err := progress.ReadString('\n')
		if address = regexp.MustCompile(`http://[\d.:]+`).FindString(line); err != nil {
			w.err = fmt.Errorf("the cloud names no page: %w", err)
		}
	}
	w.time("doctor", "", "--dir doctor --invite "+w.run("invite --dir ta"))
	for _, path := range []string{"/", "/api/status", "/api/windows", "/api/result", "/api/map", "/api/truths?sort=value", "/api/truths?search=52.401", "/api/history?id=1&windows=200", "/api/truths.geojson"} {
		if w.err != nil {
			return
		}
		before := cpuOf(cloud.Process.Pid)
		err := fetch(address + path)
		peak, failure := statusBytes(fmt.Sprint(cloud.Process.Pid), "VmHWM")
		w.timings, w.err = append(w.timings, timing{"GET " + path, size.history(), cpuOf(cloud.Process.Pid) - before, meter.Bytes(peak)}), cmp.Or(err, failure)
	}
}

func fetch(url string) error {
	reply, err := http.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, reply.Status)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

func (s inputSize) history() string {
	side := min(s.side, historySide)
	return howMany(s.hours, "hours") + " of " + howMany(side*side, "cells")
}

func howMany(n int, things string) string { return meter.Count(n) + " " + things }

func (w *stopwatch) command(args string) *exec.Cmd {
	cmd := exec.CommandContext(w.ctx, w.peer, strings.Fields(args)...)
	cmd.Dir = w.dir
	return cmd
}

// time runs a command as the table names it, with some more arguments, and gives what it printed.
func (w *stopwatch) time(name, input, more string) string {
	// Linux starts a child's peak at its parent's, so bring that down first. A peak that is no higher is only a bound.
	debug.FreeOSMemory()
	w.err = cmp.Or(w.err, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	cmd := w.command(name + " " + more)
	printed := w.finish(cmd)
	own, err := statusBytes("self", "VmHWM")
	if w.err = cmp.Or(w.err, err); w.err != nil {
		return ""
	}
	cpu, peak := costOf(cmd.ProcessState)
	bound := ""
	if peak < own+1<<20 { // the kernel's two counts can differ a little
		bound = "≤ "
	}
	w.timings = append(w.timings, timing{name, input, cpu, bound + meter.Bytes(peak)})
	return printed
}

func (w *stopwatch) run(args string) string { return w.finish(w.command(args)) }

func (w *stopwatch) finish(cmd *exec.Cmd) string {
	if w.err != nil {
		return ""
	}
	var printed, complaint bytes.Buffer
	cmd.Stdout, cmd.Stderr = &printed, &complaint
	if err := cmd.Run(); err != nil {
		w.err = fmt.Errorf("%s: %w\n%s%s", cmd, err, &printed, &complaint)
	}
	return printed.String()
}

func (w *stopwatch) serve(args string) (*exec.Cmd, *bufio.Reader) {
	server := w.command(args)
	server.Stderr = os.Stderr
	progress, err := server.StdoutPipe()
	if w.err = cmp.Or(w.err, err); w.err != nil {
		return nil, nil
	}
	if w.err = server.Start(); w.err == nil {
		w.servers = append(w.servers, server)
	}
	return server, bufio.NewReader(progress)
}
