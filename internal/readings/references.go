package readings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// LoadReferences sets a task's known answers from its file of them, if it has one,
// and tells progress what is left out. Of a recurring task it needs a window.
func LoadReferences(t *task.Task, progress *log.Logger) error {
	if t.References == nil {
		return nil
	}
	t.Known = nil
	selection, err := selectAnswers(t, t.References.File, settingsOf(t.References))
	if err != nil && !errors.Is(err, ErrNothingUsable) {
		return err
	}
	selection.Tell(progress, false) // a station's export may cover more than the task does
	if len(selection.Users) == 0 {
		progress.Printf("%s: no reference is left, so the run has none", t.References.File)
		return nil
	}
	t.Known = selection.Users[0].Readings
	if layout := t.Layout(); t.IsSummary { // its numbers have stations in place of references
		t.Known = slices.DeleteFunc(t.Known, func(r task.Reading) bool { return isNumber(layout, r.Object) })
	}
	return nil
}

func settingsOf(references *task.References) rows.Settings {
	return rows.Settings{Format: references.Format, Speller: inTaskFile}
}

// inTaskFile spells a setting as a key of a task's [references].
func inTaskFile(r remedy.Remedy) string {
	keys := map[remedy.Setting]string{remedy.Column: "columns", remedy.Unit: "units", remedy.DateOrder: "date_order"}
	key := cmp.Or(keys[r.Setting], string(r.Setting))
	if name, value, paired := r.Pair(); paired {
		return fmt.Sprintf("%s = { %q = %q } under the task's [references]", key, name, value)
	}
	return fmt.Sprintf("%s = %q under the task's [references]", key, r.Value)
}

// CheckReferences finds out, before a series' first window, that its references cannot be read.
func CheckReferences(series *task.Task, progress *log.Logger) error {
	if series.References == nil {
		return nil
	}
	if series.Summary != nil {
		_, err := FindStations(series.References, series.Window(time.Time{}), progress)
		return err
	}
	source, err := read(settingsOf(series.References), series.References.File)
	if err != nil {
		return err
	}
	whole, err := Spanning(series, source)
	if err != nil {
		return err
	}
	return LoadReferences(whole, progress)
}

// ReadAnswers reads a file of true values, for some of the objects.
func ReadAnswers(t *task.Task, speller remedy.Speller, path string) (Selection, error) {
	return selectAnswers(t, path, rows.Settings{Speller: speller})
}

func selectAnswers(t *task.Task, path string, settings rows.Settings) (Selection, error) {
	source, err := read(settings, path)
	if err != nil {
		return Selection{}, err
	}
	partial := *t
	partial.Keys = "" // or every object would need one
	s, seen := newSelector(&partial, source), map[int]float64{}
	// Only readings at several times or places are there to be averaged.
	if t.Time == nil && t.Map == nil {
		s.keep = func(m match, _ *rows.Row) error {
			if earlier, repeated := seen[m.object]; repeated && earlier != m.value {
				return cells.Refuse(fmt.Errorf("%q already has another true value", s.layout.ObjectName(m.object)))
			}
			seen[m.object] = m.value
			return nil
		}
	}
	return s.run()
}

// ReferencePlaces are where a task's references are at any time, as [task.Layout.Place] numbers them.
func ReferencePlaces(t *task.Task) (places []uint32, err error) {
	timeless := *t
	if t.References != nil && t.Time != nil && (t.Map != nil || len(t.Layout().Blocks) < t.Layout().Objects/t.Layout().Buckets) {
		timeless.Time, timeless.Every = nil, task.Duration{}
		err = LoadReferences(&timeless, log.New(io.Discard, "", 0))
	}
	layout := timeless.Layout()
	for _, known := range timeless.Known {
		places = append(places, layout.Place(known.Object))
	}
	slices.Sort(places)
	return slices.Compact(places), err
}
