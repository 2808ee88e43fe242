// Package transcript lets a test wait for what a peer prints, with no sleeps.
package transcript

import (
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience only bounds a test that is already failing.
const patience = 90 * time.Second

// Transcript collects output. The zero value is ready to use.
type Transcript struct {
	mu      sync.Mutex
	text    strings.Builder
	changed chan struct{}
}

func (tr *Transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.changed != nil {
		close(tr.changed)
		tr.changed = nil
	}
	return tr.text.Write(p)
}

func (tr *Transcript) String() string {
	text, _ := tr.watch()
	return text
}

func (tr *Transcript) watch() (text string, changed <-chan struct{}) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.changed == nil {
		tr.changed = make(chan struct{})
	}
	return tr.text.String(), tr.changed
}

// Await waits for the pattern, and returns its last group, or the whole match.
func (tr *Transcript) Await(t testing.TB, pattern string) string {
	t.Helper()
	wanted, timeout := regexp.MustCompile(pattern), time.After(patience)
	for {
		text, changed := tr.watch()
		if match := wanted.FindStringSubmatch(text); match != nil {
			return match[len(match)-1]
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("never printed %q; printed:\n%s", pattern, text)
		}
	}
}
