package readings

import (
	"cmp"
	"context"
	"strings"

	"github.com/soothsum/soothsum/task"
)

// Together is several sources that are all one user's, as one.
type Together []Source

func (Together) name() string { return "" }

func (all Together) scan(n needs, each func(*row) error) (said remarks, err error) {
	for _, source := range all {
		var owner *string
		own, err := source.scan(n, func(r *row) error {
			if owner == nil {
				owner = new(strings.Clone(r.user))
			}
			unnamed := *r
			if r.user == *owner { // each source may call the user something else
				unnamed.user = ""
			}
			return each(&unnamed)
		})
		if err != nil {
			return said, err
		}
		said.elsewhere.add(own.elsewhere)
		said.Notes, said.Warnings = append(said.Notes, own.Notes...), append(said.Warnings, own.Warnings...)
	}
	return said, nil
}

// Pass implements [Source].
func (all Together) Pass(window *task.Task) bool {
	exhausted := true
	for _, source := range all {
		exhausted = source.Pass(window) && exhausted
	}
	return exhausted
}

// Version implements [Source]. It cannot tell.
func (Together) Version(*task.Task) Version { return "" }

// Await implements [Source].
func (all Together) Await(ctx context.Context) (err error) {
	for _, source := range all {
		err = cmp.Or(err, source.Await(ctx))
	}
	return err
}

// Close implements [Source].
func (all Together) Close() {
	for _, source := range all {
		source.Close()
	}
}
