package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	golog "github.com/ipfs/go-log/v2"

	"github.com/soothsum/soothsum/internal/migrate"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/server"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

var logger = golog.Logger("soothsum/cloud")

// Host is a cloud's node and folder, which the runs that are open together share.
type Host struct {
	Node   *server.Server
	Config Config
	Meter  Meter
	// Listen lets users in. Only its first call does anything.
	Listen func() error

	ctx   context.Context
	stop  context.CancelCauseFunc
	store *state.Store
	route route
	drift plan.Drift
	// open has the ID of each of the folder's unfinished runs.
	open sync.Map
	// join readies it to have runs admitted.
	join      func() error
	serial    state.CloudSerial
	admitted  atomic.Bool // with that serial number
	reachable sync.Once

	// skipsLastSummary says that too little of the task is left for another.
	skipsLastSummary atomic.Bool

	windowEnded atomic.Pointer[chan struct{}]
}

// withHost lends a new one.
func withHost(ctx context.Context, config Config, route route, use func(*Host) error) (Traffic, error) {
	node, err := server.New("cloud", config.Config, false)
	if err != nil {
		return Traffic{}, err
	}
	defer node.Close()
	if err := migrate.Cloud(node.Store, config.Emit); err != nil {
		return Traffic{}, err
	}
	h := &Host{Node: node, Config: config, store: node.Store, route: route, drift: plan.Drift{}}
	h.ctx, h.stop = context.WithCancelCause(ctx)
	defer h.stop(nil)
	h.sayWindowEnded()
	h.Listen = sync.OnceValue(func() error { return route.open(h) })
	h.join = sync.OnceValue(h.joinNetwork)
	if saved, err := h.store.Get(driftKey); err != nil || saved != nil && json.Unmarshal(saved, &h.drift) != nil {
		return Traffic{}, cmp.Or(err, errors.New("the saved calibration is damaged"))
	}
	err = use(h)
	return Traffic{h.Meter.In.Load(), h.Meter.Out.Load(), h.Meter.Servers.Load(), h.Meter.Rows.Load()}, err
}

func (h *Host) joinNetwork() error {
	done := h.Config.awaited.add("any authority or bootstrap node")
	err := h.Node.Join(h.ctx, h.Config.Wait)
	if done(); err != nil {
		return err
	}
	if _, err := h.store.Credential(); err != nil { // made here, before the links race for it
		return err
	}
	return h.takeSerial()
}

// IsOpen reports whether a run is one of the folder's unfinished ones, though it may have yet to be resumed.
func (h *Host) IsOpen(id wire.RunID) bool {
	_, open := h.open.Load(id)
	return open
}

func (h *Host) openRuns() (ids [][]byte) {
	for id := range h.open.Range {
		id := id.(wire.RunID)
		ids = append(ids, id[:])
	}
	return ids
}

// Meter counts for a [Traffic].
type Meter struct{ In, Out, Servers, Rows atomic.Int64 }

// Frame counts what a user's stream carries.
func (m *Meter) Frame(conn io.ReadWriter) *wire.Stream { return wire.NewStream(meteredStream{conn, m}) }

type meteredStream struct {
	io.ReadWriter
	*Meter
}

func (s meteredStream) Read(p []byte) (int, error) {
	n, err := s.ReadWriter.Read(p)
	s.In.Add(int64(n))
	return n, err
}

func (s meteredStream) Write(p []byte) (int, error) {
	n, err := s.ReadWriter.Write(p)
	s.Out.Add(int64(n))
	return n, err
}
