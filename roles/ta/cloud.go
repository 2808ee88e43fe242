package ta

import (
	"bytes"
	"cmp"
	"time"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

func (c *conversation) serveCloud() error {
	var request wire.ToAuthority
	encoded, err := c.stream.Receive(&request, wire.LargeMessage, roles.MaxRunBytes)
	if err != nil {
		return err
	}
	if request.GetFinish() != nil {
		return c.finishRun(request.GetFinish(), encoded)
	}
	run, err := roles.ParseRun(encoded)
	if err != nil {
		return refusal{err}
	}
	c.admit = request.GetAdmit()
	if err := c.admitRun(run); err != nil {
		return err
	}
	if c.offersChanged(); run.MPC != nil {
		c.server.Trust(run.Cloud)
	}
	defer func() {
		c.mu.Lock()
		c.machine.Detach(run.ID)
		if c.clouds[run.Cloud] == c {
			delete(c.clouds, run.Cloud)
		}
		c.mu.Unlock()
		c.offersChanged()
	}()
	c.progress.Printf("admitted task %q as run %s", run.Task.Name, run.ID)
	pass, err := wire.SignPass(c.server.Identity, run.Cloud, true)
	if err != nil {
		return err
	}
	if err := c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Admitted{Admitted: pass}}, nil); err != nil {
		return err
	}
	for {
		if _, err := c.stream.Receive(&request, run.MaxRequestBytes(), 0); err != nil {
			return err
		}
		if request.GetKey() == nil {
			return c.closeRun(run)
		}
		if err := c.releaseKey(run, request.GetKey()); err != nil {
			return err
		}
	}
}

// admitRun lets a cloud that has restarted replace itself, and not one that is still there.
func (c *conversation) admitRun(run *roles.Run) error {
	from := c.conn.Conn().RemotePeer()
	c.mu.Lock()
	earlier := c.clouds[from]
	c.mu.Unlock()
	if earlier != nil && !c.admit.GetTakeover() && !bytes.Equal(earlier.admit.GetToken(), c.admit.GetToken()) && bootstrap.Answers(earlier.conn.Conn()) {
		return refusal{errRival}
	}
	return c.decideFor(func(m *Machine) error {
		err := m.Admit(c.member, from, run, c.admit, mask.NewDeal)
		if err == nil {
			c.clouds[from] = c
		}
		return err
	})
}

func (c *conversation) closeRun(run *roles.Run) error {
	if err := c.decide(func(m *Machine) error {
		err := m.Current(run.Cloud, c.admit)
		if err == nil {
			m.Close(run.ID)
		}
		return err
	}); err != nil {
		return err
	}
	if run.Task.Dealt() {
		c.progress.Printf("run %s of task %q needs this authority no more, and its secrets are forgotten", run.ID, run.Task.Name)
	} else {
		c.progress.Printf("run %s of task %q is over", run.ID, run.Task.Name)
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}, nil)
}

func (c *conversation) releaseKey(run *roles.Run, request *wire.KeyRequest) error {
	var release Release
	err := c.decide(func(m *Machine) (err error) {
		if err := cmp.Or(m.CheckMember(time.Now(), c.member), m.Current(run.Cloud, c.admit)); err != nil {
			return &wire.SetbackError{Reason: err}
		}
		if release, err = m.Release(run.ID, request); err != nil {
			m.Refuse(run.ID, err)
		}
		return err
	})
	if err != nil {
		return err
	}
	metrics.Keys.Inc()
	logger.Infow("key released", "run", run.ID.String(), "round", request.Round, "users", len(request.Seats))
	if releaseNumber(request) == rounds.CountsRelease {
		c.offersChanged()
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Key{}}, release())
}
