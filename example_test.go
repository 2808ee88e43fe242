package soothsum_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/task"
)

// An app joins with an invite and readings in memory.
func ExampleUser() {
	user := soothsum.User{
		Invites: []string{os.Getenv("INVITE")},
		Readings: task.Rows{
			{Object: "Abbey Road", Value: 12.3},
			{Object: "Bridge Street", Value: 30.8},
		},
	}
	outcome, err := user.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for line := range outcome.Result.Lines() {
		fmt.Println(line.Object, line.Value, line.Status)
	}
}

// For a recurring task, the app is asked for each window's readings when it has ended.
func ExampleUser_recurring() {
	user := soothsum.User{
		Invites: []string{os.Getenv("INVITE")},
		Readings: task.Window(func(start, _ time.Time) (task.Rows, error) {
			return task.Rows{{Time: start, Lat: 48.137, Lon: 11.575, Value: 12.3}}, nil
		}),
		OnOutcome: func(outcome *soothsum.Outcome) error {
			return outcome.Result.Write("latest.geojson", task.PrivateFile)
		},
	}
	if _, err := user.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// A whole network in one program. In real life each role has an owner of its own.
func Example() {
	dir, _ := os.MkdirTemp("", "soothsum-example-")
	defer os.RemoveAll(dir)
	in := func(name string) soothsum.Options { return soothsum.Options{Dir: filepath.Join(dir, name)} }
	loopback := soothsum.Addresses{Listen: []string{"/ip4/127.0.0.1/tcp/0"}}
	var peers sync.WaitGroup
	defer peers.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	authority := soothsum.Authority{Addresses: loopback, Options: in("authority")}
	peers.Go(func() { check(authority.Serve(ctx)) })
	cloudInvites, err := authority.Invite(ctx, soothsum.Invitation{Cloud: true})
	check(err)
	invites, err := authority.Invite(ctx, soothsum.Invitation{Count: 5})
	check(err)

	var users sync.WaitGroup
	for k, label := range []string{"cat", "cat", "dog", "cat", "cat"} {
		user := soothsum.User{Invites: invites[k : k+1], Readings: task.Rows{{Object: "photo-1", Label: label}}, Options: in(fmt.Sprint("user-", k))}
		users.Go(func() { _, err := user.Run(ctx); check(err) })
	}

	pets := task.Default()
	pets.Name, pets.Objects, pets.Labels, pets.ExpectedUsers = "pets", []string{"photo-1", "photo-2"}, []string{"cat", "dog"}, 5
	cloud := soothsum.Cloud{Invites: cloudInvites, Task: &pets, Addresses: loopback, Options: in("cloud")}
	result, err := cloud.Run(ctx)
	check(err)
	users.Wait()

	for line := range result.Lines() {
		fmt.Printf("%s: %q, %s\n", line.Object, line.Value, line.Status)
	}
	attested, err := soothsum.Verify(result.Lines(), result.Receipt)
	check(err)
	fmt.Println("signed for", attested.Cohort, "users")
	// Output:
	// photo-1: "cat", ok
	// photo-2: "", withheld
	// signed for 5 users
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
