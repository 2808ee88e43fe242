package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

const (
	crowdUsers, crowdReports = 10_000, 5
	// usersAtOnce keeps both cores busy while others wait for the disk.
	usersAtOnce = 256
)

// aCrowd has users upload to an mpc task and leave. Each server is a process of `peer`, and
// each user has its own folder, host and connections.
func aCrowd(peer string) (err error) {
	dir, err := os.MkdirTemp("", "soothsum-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	var servers []*exec.Cmd
	defer func() {
		stop()
		for _, server := range servers {
			_ = server.Wait() // it was killed
		}
	}()
	start := func(args ...string) error {
		server := exec.CommandContext(ctx, peer, append(args, "--listen", "/ip4/127.0.0.1/tcp/0")...)
		server.Stderr, servers = os.Stderr, append(servers, server)
		return server.Start()
	}
	cloud, invites := []string{"--role", "cloud", "--dir", filepath.Join(dir, "cloud"), "--task", filepath.Join(dir, "task.toml"), "--out", filepath.Join(dir, "truths.csv")}, make([][]string, crowdUsers)
	for _, name := range []string{"first", "second"} {
		authority := soothsum.Authority{Options: soothsum.Options{Dir: filepath.Join(dir, name)}}
		if err := start("--role", "ta", "--dir", authority.Dir); err != nil {
			return err
		}
		forCloud, err := authority.Invite(ctx, soothsum.Invitation{Cloud: true})
		forUsers, failure := authority.Invite(ctx, soothsum.Invitation{Count: crowdUsers})
		if err := cmp.Or(err, failure); err != nil {
			return err
		}
		cloud = append(cloud, "--invite", forCloud[0])
		for k, invite := range forUsers {
			invites[k] = append(invites[k], invite)
		}
	}
	shape := crowdShape{Users: crowdUsers, Readings: 5, MaxReadings: 256}
	p, streets, err := shape.plan()
	if err != nil {
		return err
	}
	if err := errors.Join(readings.SaveTask(p.Task, filepath.Join(dir, "task.toml")), start(cloud...)); err != nil {
		return err
	}
	walks := shape.readings(p, streets)
	return reportUploads(servers, func(k int) error {
		user := soothsum.User{Invites: invites[k], NoWait: true, TaskWait: time.Minute, Options: soothsum.Options{Dir: filepath.Join(dir, "users", fmt.Sprint(k))}}
		var rows task.Rows
		for _, r := range walks[k] {
			rows = append(rows, task.Row{Object: p.Task.Objects[r.Object], Value: r.Value})
		}
		user.Readings = rows
		_, err := user.Run(ctx)
		return err
	})
}

func reportUploads(servers []*exec.Cmd, upload func(user int) error) error {
	meter.Table("Users that upload and leave, on loopback", "Users so far", "By the clock", "Users' CPU", "Both authorities' CPU", "Cloud's CPU", "Cloud's own memory")
	debug.SetGCPercent(400) // a user with a process of its own would end before its first collection or two
	began, before, cloud := time.Now(), meter.CPU(), servers[2].Process.Pid
	for done := 0; done < crowdUsers; {
		var users errgroup.Group
		users.SetLimit(usersAtOnce)
		for end := done + crowdUsers/crowdReports; done < end; done++ {
			k := done
			users.Go(func() error { return upload(k) })
		}
		err := users.Wait()
		memory, failure := statusBytes(fmt.Sprint(cloud), "RssAnon") // the rest is the program, and the kernel's cache of its files
		if err := cmp.Or(err, failure); err != nil {
			return err
		}
		meter.Row(meter.Count(done), meter.Time(time.Since(began)), meter.Time(meter.CPU()-before),
			meter.Time(cpuOf(servers[0].Process.Pid)+cpuOf(servers[1].Process.Pid)), meter.Time(cpuOf(cloud)), meter.Bytes(memory))
	}
	return nil
}

// statusBytes is one of a process's figures for memory.
func statusBytes(process, field string) (int, error) {
	status, err := os.ReadFile("/proc/" + process + "/status")
	if err != nil {
		return 0, err
	}
	var kibibytes int
	_, value, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(value, &kibibytes)
	return kibibytes << 10, err
}
