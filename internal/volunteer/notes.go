package volunteer

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// The page's records, which share the store with the user's own.
const (
	notesKey   = "page/notes" // as JSON
	blobPrefix = "page/blob/" // by hash: a run, a picked file, a set of marks, or a part of a result
)

// The page keeps two days of hourly results, and a year of monthly summaries.
const keptResults, keptSummaries = 48, 12

// notes are what the page remembers.
type notes struct {
	// Runs are those of the last look, so that the page works with no signal. Summaries come last.
	Runs   []listed
	Looked bool
	Chosen string
	// Barred is why the last look was refused, if it was.
	Barred *Problem `json:",omitempty"`
	// Drafts are by task.
	Drafts map[string]draft
	// Home is the volunteer's answer, as in [Home].
	Home   string
	LastID int
	// Sendings say what became of the readings that were sent. It is nil until [visit.upgrade] has run.
	Sendings []sending
	// Results has the latest last.
	Results []Result
}

func blobKey(hash [sha256.Size]byte) string { return fmt.Sprintf("%s%x", blobPrefix, hash) }

func blob(content []byte) state.Record {
	return state.Record{Key: blobKey(sha256.Sum256(content)), Value: append([]byte{}, content...)}
}

func (w *visit) load() error {
	w.notes = notes{Drafts: map[string]draft{}}
	encoded, err := w.store.Get(notesKey)
	if encoded != nil {
		err = json.Unmarshal(encoded, &w.notes)
	}
	for i := 0; err == nil && i < len(w.Runs); i++ {
		r := &w.Runs[i]
		if r.run = w.parsed[r.ID]; r.run != nil {
			continue
		}
		if encoded, err = w.store.Get(blobKey(r.ID)); err == nil {
			r.run, err = w.parse(encoded)
		}
	}
	if err != nil {
		return fmt.Errorf("what this page has saved cannot be read: %w", err)
	}
	maps.DeleteFunc(w.parsed, func(id wire.RunID, _ *roles.Run) bool {
		return !slices.ContainsFunc(w.Runs, func(r listed) bool { return r.ID == id })
	})
	return nil
}

func (w *visit) parse(encoded []byte) (*roles.Run, error) {
	if run := w.parsed[sha256.Sum256(encoded)]; run != nil {
		return run, nil
	}
	run, err := roles.ParseRun(encoded)
	if err == nil {
		w.parsed[run.ID] = run
	}
	return run, err
}

// save writes the notes with any new blobs, and deletes the blobs that they no longer name.
func (w *visit) save(records ...state.Record) error {
	w.Results = latestResults(w.Results)
	w.forgetEmptyTasks()
	blobs, err := w.store.Load(blobPrefix)
	if err != nil {
		return err
	}
	unused := map[string]bool{}
	for _, record := range blobs {
		unused[record.Key] = true
	}
	for _, r := range w.Runs {
		if !unused[blobKey(r.ID)] {
			records = append(records, blob(r.run.Bytes))
		}
		delete(unused, blobKey(r.ID))
	}
	for _, d := range w.Drafts {
		for _, file := range d.Files {
			delete(unused, file.Key)
		}
	}
	for _, result := range w.Results {
		delete(unused, result.CSV)
		delete(unused, result.Squares)
	}
	for _, s := range w.Sendings {
		delete(unused, s.Marks)
	}
	for key := range unused {
		records = append(records, state.Record{Key: key})
	}
	encoded, err := json.Marshal(w.notes)
	if err != nil {
		return err
	}
	return w.store.Save(append(records, state.Record{Key: notesKey, Value: encoded})...)
}

type digest [sha256.Size]byte

// digest covers the records, which are all that a view depends on.
func (w *visit) digest() (digest, error) {
	records, err := w.store.Load("")
	hash := sha256.New()
	for _, record := range records {
		if strings.HasPrefix(record.Key, blobPrefix) { // whose key is its hash
			record.Value = nil
		}
		hash.Write(fmt.Appendf(nil, "%q %x\n", record.Key, record.Value))
	}
	return digest(hash.Sum(nil)), err
}
