package ta

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/metrics"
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
	if request.GetPost() != nil {
		return c.takePost(request.GetPost(), encoded)
	}
	run, err := roles.ParseRun(encoded)
	if err != nil {
		return refusal{err}
	}
	c.admit = request.GetAdmit()
	if err := c.admitRun(run); err != nil {
		return err
	}
	c.offersChanged()
	c.server.Trust(run.Cloud)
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
	if err := c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Admitted{Admitted: pass}}, c.news); err != nil {
		return err
	}
	for {
		if _, err := c.stream.Receive(&request, c.keeper.MaxRequestBytes(), 0); err != nil {
			return err
		}
		if request.GetRequest() == nil {
			return c.closeRun(run)
		}
		if err := c.answer(run, request.GetRequest()); err != nil {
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
		err := m.Admit(time.Now(), c.member, from, run, c.admit)
		if err == nil {
			c.clouds[from], c.keeper = c, m.runs[run.ID].keeper
			c.news = c.keeper.News()
		}
		return err
	})
}

func (c *conversation) closeRun(run *roles.Run) error {
	if err := c.Decide(func(m *Machine) error {
		err := m.Current(run.Cloud, c.admit)
		if err == nil {
			m.End(run.ID)
		}
		return err
	}); err != nil {
		return err
	}
	if err := c.erase(); err != nil {
		return err
	}
	c.progress.Printf("run %s of task %q needs this authority no more, and its secrets are forgotten", run.ID, run.Task.Name)
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}, nil)
}

func (c *conversation) answer(run *roles.Run, request *wire.Request) error {
	decision := c.keeper.Consider(request)
	var release Release
	var closes bool
	err := c.Decide(func(m *Machine) (err error) {
		if err := cmp.Or(m.CheckMember(time.Now(), c.member), m.Current(run.Cloud, c.admit)); err != nil {
			return &wire.SetbackError{Reason: err}
		}
		if keeper := m.Keeper(run.ID); keeper != nil && keeper != c.keeper { // this stream's still has secrets that are forgotten
			return errors.New("the run has been admitted anew")
		}
		closes = !m.runs[run.ID].Closed()
		release, err = m.Answer(run.ID, decision)
		return err
	})
	if closes {
		c.offersChanged()
	}
	// Only a restart can allow a rerun. So the stream stays open, and its end tells the cloud to ask again.
	if _, resumable := errors.AsType[*wire.SetbackError](err); resumable && errors.Is(err, wire.ErrRerun) {
		c.sayRefused(err)
		return sendRefusal(c.stream, err)
	}
	if err != nil {
		return err
	}
	metrics.Keys.Inc()
	logger.Infow("request answered", "run", run.ID.String())
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Answer{}}, release())
}
