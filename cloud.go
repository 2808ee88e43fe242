package soothsum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/page"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Cloud owns a task and runs it. It sees only sums or, under mpc, only the result.
type Cloud struct {
	// Invites has one from each of the task's authorities.
	Invites []string
	// Task comes from [task.Load], or starts from [task.Default].
	Task *task.Task
	// Abandon gives up an unfinished run, which is otherwise resumed. It also makes
	// this folder the one that goes on, if it is a backup or a copy.
	Abandon bool
	// Recall has Run give the result again, and start no new run, if the folder's last run was
	// of this task and finished. It suits a cloud that stays up for its page. Abandon overrides it.
	Recall bool
	// OnResult, if set, is given each result before any user is, a summary's too. If it fails, the
	// run stays saved, and gives the result again when it is resumed.
	OnResult func(*task.Result) error
	// Addresses go unused by a recurring task, whose users come through relays.
	Addresses
	Options

	status atomic.Pointer[func() cloud.Status]
	single history.Single
	folder atomic.Pointer[history.Folder] // for a recurring task
	report task.Report
}

// Run runs the task, and returns its result. If the task recurs, it runs each
// window until the task or ctx ends, and returns the last result, which may be nil.
func (c *Cloud) Run(ctx context.Context) (last *task.Result, err error) {
	config := cloud.Config{Protocols: cloudProtocols, Task: c.Task, Abandon: c.Abandon, Seed: (*[32]byte)(c.script().Seed)}
	if c.Task == nil {
		return nil, errors.New("a cloud needs a task")
	}
	if crowds := c.script().Crowds; crowds != nil {
		config.Crowd = func(run *task.Task) int { return crowds[rehearsal.RunKey(run)] }
	}
	if config.Config, err = c.server(c.Addresses, 4712, nil); err != nil {
		return nil, err
	}
	if config.Invites, config.Dir, err = c.participant(wire.Cloud, c.Invites); err != nil {
		return nil, err
	}
	if len(c.Listen) == 0 && len(c.Announce) == 0 {
		config.Fallback, _ = parseAddresses("listen", []string{everyInterface(0)}) // it is well formed
	}
	if c.Task.Recurs() {
		c.folder.Store(new(history.Folder(config.Dir)))
	}
	config.Watch = func(status func() cloud.Status) { c.status.Store(&status) }
	config.Store = func(result *task.Result) error {
		last = result
		if c.single.Set(result); c.OnResult == nil {
			return nil
		}
		return c.OnResult(result)
	}
	if c.Recall && !c.Abandon && !c.Task.Recurs() {
		if result, err := cloud.Finished(config); err != nil {
			return nil, err
		} else if result != nil {
			line := fmt.Sprintf("task %q has finished, and this is its result again", c.Task.Name)
			c.progress().Print(wording.Advised(line, Remedy{Setting: remedy.Abandon, Value: remedy.Finished}))
			c.showOver(result.Users)
			return result, config.Store(result)
		}
	}
	start := time.Now()
	traffic, err := cloud.Run(ctx, config)
	if err == nil && c.Task.Recurs() && ctx.Err() == nil {
		c.showOver(0)
	}
	if err == nil && last != nil && last.Users > 0 {
		c.report = last.Report()
		c.report.Readings, c.report.ServerBytes = traffic.Rows, traffic.Servers
		c.report.Seconds = time.Since(start).Seconds()
		c.report.UploadBytesPerUser, c.report.DownloadBytesPerUser = traffic.Uploaded/int64(last.Users), traffic.Downloaded/int64(last.Users)
	}
	return last, err
}

// showOver is for a cloud with no run to ask for its status.
func (c *Cloud) showOver(users int) {
	status := cloud.StatusOf(c.Task)
	status.Stage, status.Users, status.Answered = cloud.Over, users, users
	c.status.Store(new(func() cloud.Status { return status }))
}

// Report has the figures of a task that does not recur, once Run has returned. A recalled result has none.
func (c *Cloud) Report() task.Report { return c.report }

// Page serves a read-only web page, and a JSON API under /api/, with the run's
// progress and the results. A task's summaries have the same API under /summary/api/.
// It has no login, and calls nobody. Set Task first.
func (c *Cloud) Page() http.Handler {
	handler, _ := c.PageWith(PageOptions{}) // only an option can be wrong
	return handler
}

// PageOptions say how the page's map is drawn.
type PageOptions struct {
	// Streets is the path of a PMTiles file, or a tile address with {z}, {x} and {y}, which
	// visitors' browsers then call. Credit is shown with them, and is OpenStreetMap's by default.
	Streets, Credit string
	// Colours fix the ends of the colours, as in "0,75" or "PM2.5=0,75". By default they suit the whole history.
	Colours []string
}

// PageWith is [Cloud.Page] with options.
func (c *Cloud) PageWith(options PageOptions) (http.Handler, error) {
	var summaries history.Reader
	if c.Task != nil && c.Task.Summary != nil {
		summaries = published{Cloud: c, summaries: true}
	}
	return page.Handler(func() cloud.Status {
		if status := c.status.Load(); status != nil {
			return (*status)()
		}
		return cloud.StatusOf(c.Task)
	}, published{Cloud: c}, summaries, c.Task, page.Options(options))
}

// published is a cloud's history, of windows or of summaries. Its errors keep the folder's path from visitors.
type published struct {
	*Cloud
	summaries bool
}

func (p published) reader() history.Reader {
	folder := p.folder.Load()
	switch {
	case p.summaries && folder == nil: // the cloud has yet to run
		return &history.Single{}
	case p.summaries:
		return folder.Summaries()
	case folder != nil:
		return folder
	}
	return &p.single
}

func (p published) Starts() ([]time.Time, error) {
	starts, err := p.reader().Starts()
	for i := range starts {
		starts[i] = starts[i].In(cmp.Or(p.Task.Zone(), time.UTC))
	}
	return starts, p.hide(err)
}

func (p published) Load(start time.Time) (*history.Window, error) {
	window, err := p.reader().Load(start)
	return window, p.hide(err)
}

func (p published) hide(err error) error {
	if err == nil {
		return nil
	}
	p.progress().Printf("the page cannot read the history: %v", err)
	return errors.New("the cloud cannot read its history; its log says why")
}
