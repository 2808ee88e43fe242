package cloud

import (
	"errors"

	"github.com/soothsum/soothsum/bootstrap"
)

// A route is how users reach the cloud. A driver is given one when it is made.
type route interface {
	// open lets users in.
	open(d *driver) error
	// absent names a server on the route that users need and that does not answer, if there is one.
	absent(d *driver, joining bool) string
}

// direct is a single run's route. Users need a bootstrap node only to find the cloud.
type direct struct{}

const aBootstrapNode = "a bootstrap node"

func (direct) open(d *driver) error {
	err := d.node.Listen(d.config.Listen)
	if errors.Is(err, bootstrap.ErrAddressInUse) && len(d.config.Fallback) > 0 {
		err = d.node.Listen(d.config.Fallback)
	}
	if err == nil {
		d.node.SayAddresses("cloud")
	}
	return err
}

func (direct) absent(d *driver, joining bool) string {
	if !joining || bootstrap.AnyAnswers(d.node.Conns(d.node.MeetingPoints(false)...)) {
		return ""
	}
	return aBootstrapNode
}

// relayed is a recurring task's route. Users come through the relays and in no
// other way, so that the cloud cannot link their windows by their addresses.
type relayed struct{}

func (relayed) open(*driver) error { return nil }

func (relayed) absent(d *driver, _ bool) string {
	if bootstrap.AnyAnswers(d.node.Conns(d.node.MeetingPoints(true)...)) {
		return ""
	}
	return "a relay"
}
