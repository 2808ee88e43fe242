package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/soothsum/soothsum/task"
)

// every stands for a choice of quantity or bucket that was not narrowed.
const every = -1

// A query reads a request's parameters, and keeps the first problem in err. A
// parameter that is empty counts as absent.
type query struct {
	url.Values
	ctx context.Context
	err error
}

func parseQuery(r *http.Request, known ...string) (*query, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	q := &query{Values: values, ctx: r.Context()}
	for name, given := range values {
		if !slices.Contains(known, name) {
			q.reject(fmt.Sprintf("%.40q", name), "is not a parameter of "+r.URL.Path+", which takes "+cmp.Or(strings.Join(known, ", "), "none"))
		} else if len(given) > 1 {
			q.reject(name, "is given more than once")
		}
	}
	return q, q.err
}

func (q *query) reject(name, problem string) {
	if q.err == nil {
		q.err = refuse(http.StatusBadRequest, "%s %s", name, problem)
	}
}

func (q *query) number(name string, fallback, least, most int) int {
	if q.Get(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(q.Get(name))
	if err != nil || n < least || n > most {
		q.reject(name, fmt.Sprintf("must be a whole number from %d to %d, not %.40q", least, most, q.Get(name)))
		return fallback
	}
	return n
}

// choice is the index of the option given.
func (q *query) choice(name string, fallback int, options []string) int {
	if q.Get(name) == "" {
		return fallback
	}
	i := slices.Index(options, q.Get(name))
	if i < 0 {
		q.reject(name, fmt.Sprintf("must be one of %q, not %.40q", options, q.Get(name)))
		return fallback
	}
	return i
}

// omitsEmpty says that the lines with no value are not wanted.
func (q *query) omitsEmpty() bool { return q.choice("empty", 0, []string{"keep", "omit"}) == 1 }

// slice is the quantity and the bucket asked for.
func (q *query) slice(layout *task.Layout, fallback int) (block, bucket int) {
	names := make([]string, len(layout.Blocks))
	for i, b := range layout.Blocks {
		names[i] = b.Name
	}
	if names[0] == "" && q.Get("quantity") != "" {
		q.reject("quantity", "is for a task with named quantities, and this has none")
	}
	return q.choice("quantity", fallback, names), q.number("bucket", fallback, 0, layout.Buckets-1)
}
