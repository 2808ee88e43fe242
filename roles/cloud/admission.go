package cloud

import (
	"crypto/rand"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// takeSerial settles what this driver tells the authorities, so that they can
// tell it from a copy of its folder.
func (d *driver) takeSerial() error {
	saved, err := d.store.Get(serialKey)
	if err == nil {
		err = proto.Unmarshal(saved, &d.serial)
	}
	if err != nil {
		return err
	}
	if saved != nil && !d.serial.Admitted && !d.config.Abandon {
		return nil
	}
	d.serial.Serial, d.serial.Token, d.serial.Admitted = d.serial.Serial+1, []byte(rand.Text()), false
	if d.config.Abandon { // past any number that another copy has counted to
		d.serial.Serial = max(d.serial.Serial, uint64(time.Now().UnixMilli()))
	}
	return d.saveSerial()
}

func (d *driver) saveSerial() error {
	return d.store.Save(state.Record{Key: serialKey, Value: wire.Marshal(&d.serial)})
}

// admission is the request for this link's authority to admit the run as it now stands.
func (a *authorityLink) admission() (*wire.Admit, error) {
	saved := map[string][]byte{}
	for _, key := range []string{a.passKey(), announcedKey, sumKey, receiptKey} {
		value, err := a.store.Get(key)
		if err != nil {
			return nil, err
		}
		saved[key] = value
	}
	var round state.CloudRound
	if err := proto.Unmarshal(saved[announcedKey], &round); err != nil {
		return nil, err
	}
	request := &wire.Admit{Serial: a.serial.Serial, Token: a.serial.Token, Takeover: a.config.Abandon && !a.serial.Admitted}
	// A result that has been signed for is worth delivering, whatever the authority remembers.
	request.Resumed = saved[a.passKey()] != nil && saved[receiptKey] == nil
	if saved[sumKey] != nil {
		request.Keys = rounds.ValuesRelease + round.Round + 1
	} else if round.Round > 0 {
		request.Keys = rounds.ValuesRelease + round.Round
	}
	return request, nil
}

func (a *authorityLink) passKey() string { return passPrefix + a.invite.Authority.String() }

// chooseRun finds the unfinished run of this task, or saves a new one. It
// returns the records of the run's rounds.
func (d *driver) chooseRun() (rounds []state.Record, err error) {
	encoded, err := d.store.Get(runKey)
	if err != nil {
		return nil, err
	}
	if encoded != nil && !d.config.Abandon {
		if d.run, err = roles.ParseRun(encoded); err != nil {
			return nil, err
		}
		if rounds, err = d.store.Load(roundsPrefix); err != nil {
			return nil, err
		}
		switch {
		case d.run.Outdated:
		case d.run.Task.Equal(d.config.Task):
			return rounds, nil
		case len(rounds) > 0:
			return nil, fmt.Errorf("%s holds an unfinished run of task %q on other terms: resume it with the task file and invites that it began with, or pass --abandon", d.config.Dir, d.run.Task.Name)
		}
	}
	if d.run != nil && d.run.Outdated {
		d.config.Emit(event.Outdated{Task: d.run.Task.Name})
	} else if encoded != nil {
		d.config.Progress.Print("giving up the unfinished run in this folder, for a new one")
	}
	var nonce [16]byte
	rand.Read(nonce[:])
	if d.run, err = roles.NewRun(d.config.Task, nonce, d.node.Host.ID()); err != nil {
		return nil, err
	}
	return nil, d.store.Save(state.Record{Key: everyRunRecord}, state.Record{Key: runKey, Value: d.run.Bytes})
}
