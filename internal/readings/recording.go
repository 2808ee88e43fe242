//go:build !js

package readings

import (
	"cmp"
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/readings/arrival"
	"github.com/soothsum/soothsum/internal/readings/follow"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/task"
)

// A Recording is a source that keeps on disk what could not be read again: sensors' answers, and streams' rows that
// have no time but that of their arrival. It must be started before it is read.
type Recording struct {
	Source
	// feed is nil for readings in memory.
	feed     *follow.Feed
	settings rows.Settings
	sensors  []*arrival.Sensor
	streams  []*arrival.Stream

	journal     *arrival.Journal
	stopPolling context.CancelFunc
	polling     sync.WaitGroup
	isTemporary bool
}

// OpenRecording is [Open] for a user that has a folder to keep rows in.
func OpenRecording(from task.Source) (*Recording, error) { return openRecording(from, time.Now) }

func openRecording(from task.Source, now func() time.Time) (*Recording, error) {
	r := &Recording{}
	first, isFeed := from.(*task.Feed)
	if !isFeed {
		var err error
		r.Source, err = Open(from)
		return r, err
	}
	r.settings = rows.Settings{Format: first.Format, Speller: first.Spell}
	var parts []follow.Part
	for _, feed := range feedsOf(first) {
		part := follow.Part{Path: feed.Path, Stream: feed.Stream, Settings: r.settings, IsSensor: feed.URL != ""}
		switch {
		case part.IsSensor:
			r.sensors = append(r.sensors, arrival.NewSensor(feed.Path, feed.URL, now))
		case feed.Stream != nil && feed.Live:
			stream := arrival.NewStream(feed.Path, feed.Stream, r.settings, now)
			r.streams = append(r.streams, stream)
			part.Stream = stream
		}
		parts = append(parts, part)
	}
	opened, err := openParts(parts)
	r.Source, r.feed = opened, opened.Feed
	return r, err
}

// openTemporary keeps the rows only until it is closed. A sensor that does not answer at first is an error.
func openTemporary(from *task.Feed) (Source, error) {
	r, err := OpenRecording(from)
	if err != nil {
		return nil, err
	}
	temporary, err := os.MkdirTemp("", "soothsum-")
	if err != nil {
		r.Close()
		return nil, err
	}
	r.isTemporary = true
	err = r.start(context.Background(), filepath.Join(temporary, "arrived"), log.New(io.Discard, "", 0), time.Tick)
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Start asks each sensor once, and goes on in the background. The folder may have rows from before a restart.
// No other process may be using it.
func (r *Recording) Start(ctx context.Context, folder string, progress *log.Logger) {
	_ = r.start(ctx, folder, progress, time.Tick) // it has been reported, and is tried again
}

func (r *Recording) start(
	ctx context.Context, folder string, progress *log.Logger, tick func(time.Duration) <-chan time.Time,
) (firstFailure error) {
	r.journal = &arrival.Journal{Folder: folder, Progress: progress}
	for _, stream := range r.streams {
		stream.KeepIn(r.journal)
	}
	ctx, r.stopPolling = context.WithCancel(ctx)
	for _, sensor := range r.sensors {
		err := sensor.Poll(ctx, r.journal)
		firstFailure = cmp.Or(firstFailure, err)
		ticks := tick(arrival.Interval)
		r.polling.Go(func() { r.keepPolling(ctx, sensor, ticks) })
	}
	return firstFailure
}

func (r *Recording) keepPolling(ctx context.Context, sensor *arrival.Sensor, ticks <-chan time.Time) {
	for {
		select {
		case <-ticks:
			_ = sensor.Poll(ctx, r.journal) // it has been reported
		case <-ctx.Done():
			return
		}
	}
}

// prepare has the feed read the journal in place of the streams that go there. It reports whether it reads the journal.
func (r *Recording) prepare(n rows.Needs) (readsJournal bool) {
	for _, stream := range r.streams {
		r.feed.SetAside(stream, stream.Serve(n))
	}
	isWanted := r.sensors != nil || r.streams != nil && n.Time
	return isWanted && r.feed.AddJournal(r.journal.Folder, r.settings)
}

func (r *Recording) scan(n rows.Needs, each func(*rows.Row) error) (follow.Remarks, error) {
	if !n.Live { // a single run takes the whole of a stream
		r.prepare(n)
		if err := r.Await(context.Background()); err != nil {
			return follow.Remarks{}, err
		}
	}
	r.prepare(n)
	said, err := r.Source.scan(n, each)
	for _, stream := range r.streams {
		said.Warnings = append(said.Warnings, stream.Warnings()...)
	}
	return said, err
}

// Version implements [Source].
func (r *Recording) Version(window *task.Task) Version {
	r.prepare(rows.NeedsOf(window))
	return r.Source.Version(window)
}

// Pass implements [Source]. It also deletes the rows from the disk, a whole hour at a time.
func (r *Recording) Pass(window *task.Task) (exhausted bool) {
	hasEnded := r.sensors == nil
	for _, stream := range r.streams {
		hasEnded = hasEnded && stream.Ended()
		stream.ForgetWarnings()
	}
	n := rows.NeedsOf(window)
	r.journal.DropBefore(n.End)
	if r.prepare(n) {
		r.Source.Version(window) // this reads the latest rows, which may be for a later window
	}
	return r.Source.Pass(window) && hasEnded
}

// Close implements [Source].
func (r *Recording) Close() {
	r.Source.Close()
	if r.journal == nil {
		return
	}
	r.stopPolling()
	r.polling.Wait()
	r.journal.Close()
	if r.isTemporary {
		_ = os.RemoveAll(filepath.Dir(r.journal.Folder)) // the system clears what is left
	}
}

// Discard closes the recording and deletes all its rows, for when no run is left that could use them.
func (r *Recording) Discard() error {
	r.Close()
	if r.sensors == nil && r.streams == nil { // any rows are another task's
		return nil
	}
	return os.RemoveAll(r.journal.Folder)
}
