//go:build !js

package arrival

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/readings/rows"
)

// surveyBytes is how much of a stream is looked at to judge it.
const surveyBytes = 64 << 10

// A Stream passes on another, unless its rows have no times and the task needs some. Those go to a journal instead.
// Until both are known, it passes everything on and also holds it, with the times at which it came.
type Stream struct {
	name     string
	from     io.Reader
	settings rows.Settings
	now      func() time.Time

	mu      sync.Mutex
	journal *Journal
	// resumes says that the journal is from before a restart, so that rows are saved before the task is known.
	resumes bool
	// needs are those of the first task, once that is known.
	needs   *rows.Needs
	verdict verdict
	cutter  *cutter
	start   []byte
	held    []piece
	ended   bool
}

type piece struct {
	text []byte
	at   time.Time
}

// NewStream wraps a stream. The name is for messages.
func NewStream(name string, from io.Reader, settings rows.Settings, now func() time.Time) *Stream {
	return &Stream{name: name, from: from, settings: settings, now: now}
}

// Read implements [io.Reader].
func (s *Stream) Read(p []byte) (int, error) {
	for {
		n, err := s.from.Read(p)
		if s.take(p[:n], err != nil) {
			n = 0
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

// take reports whether the text is for the journal alone.
func (s *Stream) take(text []byte, isLast bool) (diverted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = isLast
	if s.verdict == asItIs {
		return false
	}
	text = bytes.Clone(text)
	if isLast && len(s.start)+len(text) > 0 {
		text = append(text, '\n')
	}
	s.held = append(s.held, piece{text, s.now()})
	if len(s.start) < surveyBytes {
		s.start = append(s.start, text...)
		s.judge()
	}
	s.save()
	return s.verdict == stamped && s.needs != nil
}

// KeepIn gives the stream its journal.
func (s *Stream) KeepIn(journal *Journal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal, s.resumes = journal, journal.Exists()
	s.save()
}

// Serve says what the rows are for. The first task settles whether they are stamped.
// It reports whether whatever has been passed on is to be ignored, since the journal has it or soon may.
func (s *Stream) Serve(n rows.Needs) (setAside bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.needs == nil {
		s.needs = &n
		s.judge()
		s.save()
	}
	mayBeHeader := bytes.Count(bytes.TrimSpace(s.start), []byte("\n")) == 0 && !s.ended
	isEmpty := len(s.start) == 0 && s.resumes
	return s.verdict == stamped || s.verdict == undecided && (mayBeHeader || isEmpty)
}

// Ended reports whether nothing more will come.
func (s *Stream) Ended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

func (s *Stream) judge() {
	switch {
	case s.needs == nil && s.verdict == undecided:
		s.verdict, s.cutter = survey(s.start, s.settings, rows.Needs{})
	case s.needs == nil:
	case !s.needs.Time:
		s.verdict = asItIs
	case s.verdict == undecided:
		s.verdict, s.cutter = survey(s.start, s.settings, *s.needs)
		if s.verdict == undecided && len(s.start) >= surveyBytes {
			s.verdict = asItIs
		}
	}
	if s.verdict == asItIs {
		s.held = nil
	}
}

// save moves what is held to the journal, if it is known to belong there.
func (s *Stream) save() {
	if s.verdict != stamped || s.journal == nil || s.needs == nil && !s.resumes {
		return
	}
	b := batch{origin: s.name, heading: s.cutter.heading}
	for _, p := range s.held {
		if !p.at.Truncate(time.Hour).Equal(b.at.Truncate(time.Hour)) {
			s.journal.add(b)
			b.at, b.lines = p.at, nil
		}
		b.lines = append(b.lines, s.cutter.cut(p.text, p.at)...)
	}
	s.journal.add(b)
	s.held = nil
}

// Warnings are about the lines that could not be saved, since [Stream.ForgetWarnings] was last called.
func (s *Stream) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verdict != stamped || s.cutter.skipped == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: left out: %d × a line that is not JSON as the first was, or is longer than %d KiB",
		s.name, s.cutter.skipped, maxRowBytes>>10)}
}

// ForgetWarnings keeps later windows from repeating them.
func (s *Stream) ForgetWarnings() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verdict == stamped {
		s.cutter.skipped = 0
	}
}
