package follow

import (
	"context"

	"github.com/soothsum/soothsum/internal/readings/rows"
)

// Headers lists the columns of the feed's files. A file that cannot be read has none, and a scan says why.
func (f *Feed) Headers(n rows.Needs) (headers []string) {
	if f.Await(context.Background()) != nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	n.Live = false
	if _, err := f.poll(n); err != nil {
		return nil
	}
	all, _ := f.decode(n)
	for _, o := range all {
		headers = append(headers, o.rows.Headers(n)...)
	}
	return headers
}
