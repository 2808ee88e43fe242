package page

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/soothsum/soothsum/internal/history"
)

func (s *server) download(w http.ResponseWriter, r *http.Request, format string) {
	q, err := parseQuery(r, "window", "empty")
	omitEmpty := false
	if err == nil {
		omitEmpty = q.omitsEmpty()
		err = q.err
	}
	if err == nil {
		err = s.downloads.take(r.Context())
	}
	if err != nil {
		fail(w, err)
		return
	}
	defer s.downloads.release()
	p, err := s.shelf.pick(q)
	if err == nil && p.Withheld == unreadable {
		err = errors.New("the window has no download: " + unreadable)
	}
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", mediaTypes[format])
	w.Header().Set("Content-Disposition", `attachment; filename="`+p.fileName()+"."+format+`"`)
	if r.Method == http.MethodGet {
		_ = history.SheetOf(p.Result, omitEmpty).Encode(impatient{w}, format) // a visitor may leave at any time
	}
}

var unsafeInFileName = regexp.MustCompile(`[^a-z0-9]+`)

const longestStem = 60

// fileName needs no quoting in a header, a shell or any file system.
func (v *view) fileName() string {
	stem := unsafeInFileName.ReplaceAllString(strings.ToLower(v.Result.Task.Name), "-")
	kind := "-truths"
	if v.Result.Task.IsSummary {
		kind = "-summary"
	}
	name := cmp.Or(strings.Trim(stem[:min(len(stem), longestStem)], "-"), "soothsum") + kind
	if v.Result.Task.Recurs() {
		name += v.Start.UTC().Format("-20060102T150405Z")
	}
	return name
}
