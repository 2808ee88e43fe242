package cloud

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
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
	pass, err := a.store.Get(a.passKey())
	keys, signed, keysErr := a.protocol.keysAsked()
	return &wire.Admit{
		Serial: a.serial.Serial, Token: a.serial.Token, Takeover: a.config.Abandon && !a.serial.Admitted, Keys: keys, Open: a.protocol.otherRuns(),
		// A result that has been signed for is worth delivering, whatever the authority remembers.
		Resumed: pass != nil && !signed,
	}, cmp.Or(err, keysErr)
}

func (a *authorityLink) passKey() string { return a.passKeys + a.invite.Authority.String() }

func (d *driver) newRun(t *task.Task) (*roles.Run, error) {
	var nonce [16]byte
	rand.Read(nonce[:])
	return roles.NewRun(t, nonce, d.node.Host.ID())
}

func (d *driver) otherTerms(unfinished *roles.Run) error {
	return fmt.Errorf("%s holds an unfinished run of task %q on other terms: resume it with the task file and invites that it began with, or pass --abandon", d.config.Dir, unfinished.Task.Name)
}

const givingUp = "giving up the unfinished run in this folder, for a new one"
