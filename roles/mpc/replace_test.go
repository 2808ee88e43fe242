package mpc_test

import (
	"errors"
	"testing"

	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// replace has both operators replace a user's invite. Its new device has no ticket yet.
func (w *world) replace(k int) {
	for _, a := range w.authorities {
		must(a.Operate(w.now, &wire.Operation{Replace: true, Members: []string{a.users[k].String()}}))
		a.Save()
		a.Crash()
	}
	w.users[k] = nil
}

// strayReadings are at the objects that nobody else observes, so a result shows whether they were counted.
var strayReadings = []task.Reading{{Object: 5, Value: 50}}

func TestANewDevicesUploadSupersedesTheLostOnes(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	t.Parallel()
	const users = 5
	w := newWorld(t, newTask(6), users)
	w.upload(1, users-1)
	var lost []parcel
	for range 2 {
		w.deliver(0, strayReadings)
		lost = append(lost, w.pack(0, w.crowd[1], false))
		w.replace(0)
	}
	w.deliver(0, w.crowd[0])
	for range 2 {
		for _, late := range lost {
			if err := w.send(late); !errors.Is(err, wire.ErrReplaced) {
				t.Errorf("the cloud tells a lost device %v", err)
			}
			a := w.authorities[0]
			_, err := a.Submit(a.users[0], late.from.Submission(0))
			if !errors.Is(err, wire.ErrReplaced) {
				t.Errorf("an authority tells a lost device %v", err)
			}
		}
		w.bootCloud()
	}
	if kept := len(w.disk.Load(mpc.MaskedRecords)); kept != users {
		t.Errorf("the cloud keeps %d uploads of %d users", kept, users)
	}
	w.wantSolved(w.crowd...)
	w.wantUncounted()
}

func TestALostDevicesUploadStandsUntilTheNewOneSends(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	t.Parallel()
	w := newWorld(t, newTask(5), 5)
	w.upload(0, 4)
	w.replace(0)
	w.user(0)
	w.replace(1)
	w.playUntil(w.isListed)
	if _, err := w.join(1); !errors.Is(err, wire.ErrTooLate) {
		t.Errorf("after the close, a new device got %v", err)
	}
	w.wantSolved(w.crowd...)
}

func TestAuthoritiesDropALostDevicesUploadThatTheCloudKept(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	t.Parallel()
	w := newWorld(t, newTask(6), 6)
	w.upload(1, 5)
	w.deliver(0, strayReadings)
	w.replace(0)
	w.pack(0, w.crowd[0], false) // as if the cloud took it, and was then restored from a backup
	check(t, errors.Join(w.tell(0, 1), w.tell(0, 2)))
	w.wantSolved(w.crowd[1:]...)
	w.wantUncounted(0)
}

func TestANewDeviceFitsInAFullRun(t *testing.T) {
	w := newWorld(t, newTask(5, expecting(5)), 5)
	for k := range 5 {
		check(t, w.send(w.pack(k, w.crowd[k], true)))
	}
	w.replace(0)
	check(t, w.send(w.pack(0, w.crowd[0], true)))
	if w.state(0).Held == nil || len(w.disk.Load(mpc.MaskedRecords)) != 5 {
		t.Error("the new device's upload has not taken the place of the old one")
	}
}

func TestOnlyAMovedSeatShowsItsGeneration(t *testing.T) {
	w := newWorld(t, newTask(2), 1)
	w.user(0)
	w.replace(0)
	moved, a := w.user(0), w.authorities[0]
	a.Crash()
	again := must(a.Grant(w.now, a.users[0], &wire.TicketRequest{Run: w.run.ID[:], Peer: []byte(moved.holder())})).Ticket
	if first := moved.tickets()[0]; first.Generation != 1 || again.Generation != 1 || first.Seat != 0 {
		t.Errorf("the moved seat's ticket is %v, and after a restart %v", first, again)
	}
	again.Generation++
	if again.SignedBy(idOf(a.Identity)) {
		t.Error("the ticket's signature does not cover its generation")
	}
	_, err := w.join(0)
	wantError(t, err, "already has a ticket")

	w.open(newTask(3))
	if shown := w.user(0).tickets()[0].Generation; shown != 0 {
		t.Errorf("in the next run the cloud is shown generation %d, which marks the user", shown)
	}
	_, err = w.join(0)
	wantError(t, err, "already has a ticket")
}
