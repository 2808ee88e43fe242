package volunteer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/grid"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/task"
)

// Typing is a reading as it stands in the page's fields.
type Typing struct {
	Object, Quantity string
	// Text is a number or a label. Place is "LAT,LON", in a task with a map.
	Text, Place string
	Time        time.Time
}

// Typed is a reading that was given on the page.
type Typed struct {
	ID int
	task.Row
	// Text is what was typed, so that an item's field shows the same again.
	Text string `json:",omitempty"`
	// IsBlank says that an item gives nothing, whatever a file has for it. Fault is why, unless it was skipped.
	IsBlank bool   `json:",omitempty"`
	Fault   string `json:",omitempty"`
}

func (t Typed) item() readings.Item { return itemOf(t.Row) }

func itemOf(r task.Row) readings.Item { return readings.Item{Object: r.Object, Quantity: r.Quantity} }

// isByItem reports whether a task takes one answer for each of its listed objects.
func isByItem(t *task.Task) bool { return t.Time == nil && t.Map == nil }

var errNoPlace = said("That is not a place. Copy its two numbers from a map app, as in 48.137, 11.575.")

// addReadings adds all that were typed together, or none.
func (w *visit) addReadings(d *draft, t *task.Task, r Request) error {
	for _, typing := range r.Typed {
		row, err := typing.read(t, r.Decimal)
		if err != nil {
			return err
		}
		d.Typed = append(d.Typed, Typed{ID: w.nextID(), Row: row})
	}
	return nil
}

// answer takes the place of an item's last one. It keeps even a number that is half typed, which gives nothing.
func (w *visit) answer(d *draft, t *task.Task, r Request) {
	for _, typing := range r.Typed {
		row, err := typing.read(t, r.Decimal)
		typed := Typed{ID: w.nextID(), Row: row, Text: strings.TrimSpace(typing.Text), IsBlank: err != nil}
		if err != nil && typed.Text != "" {
			typed.Fault = err.Error()
		}
		d.Typed = slices.DeleteFunc(d.Typed, func(old Typed) bool { return old.item() == typed.item() })
		d.Typed = append(d.Typed, typed)
	}
	d.dropIdleSkips()
}

// read gives a row that names its item even if it fails.
func (y Typing) read(t *task.Task, decimal string) (row task.Row, err error) {
	row = task.Row{Object: y.Object, Quantity: y.Quantity, Time: y.Time}
	quantities := t.Measured()
	at := slices.IndexFunc(quantities, func(q task.Quantity) bool { return q.Name == y.Quantity })
	if at < 0 {
		return row, errClosed
	}
	if t.Map != nil {
		lat, lon, isPlace := grid.ParsePoint(strings.Trim(y.Place, "() "))
		if !isPlace {
			return row, errNoPlace
		}
		row.Lat, row.Lon = lat, lon
	}
	q := &quantities[at]
	if q.Kind != task.Label {
		row.Value, err = readNumber(y.Text, decimal, q)
		return row, err
	}
	if !slices.Contains(q.Labels, y.Text) {
		return row, said("That is not one of the task’s answers.")
	}
	row.Label = y.Text
	return row, nil
}

func readNumber(text, decimal string, q *task.Quantity) (float64, error) {
	value, err := rows.TypedNumber(text, decimal)
	switch {
	case errors.Is(err, rows.ErrTwoMeanings):
		whole := strings.NewReplacer(",", "", ".", "").Replace(text)
		fraction := strings.NewReplacer(",", ".", ".", ",").Replace(text)
		return 0, said(fmt.Sprintf("%s could mean two things. Type %s if you mean thousands, or else %s.", text, whole, fraction))
	case err != nil:
		return 0, said("That is not a number. Type only its digits, as in 12.5 or 12,5.")
	case !q.Admits(value):
		return 0, said(fmt.Sprintf("The %s must be from %s.", cmp.Or(q.Name, "number"), q.DescribeRange()))
	}
	return value, nil
}
