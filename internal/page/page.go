// Package page serves a cloud's progress and results, read-only: as a page that
// needs nothing from the internet, and as JSON under /api/.
package page

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/task"
)

// policy lets the page use only its own files, and any tile server that the operator names. It makes
// innerHTML throw. Leaflet blanks a tile with a data: address.
func policy(s *basemap) string {
	tiles := ""
	if s != nil && s.origin != "" {
		tiles = " " + s.origin
	}
	return "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:" + tiles + "; connect-src 'self'" + tiles + "; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
}

// Requests take turns, so that visitors cannot crowd out the run itself.
const (
	queriesAtOnce   = 4
	downloadsAtOnce = 4
	periodsAtOnce   = 2
	longestWait     = 20 * time.Second
)

// A site is what the page of the windows and that of the summaries have in common.
type site struct {
	status                      func() cloud.Status
	queries, downloads, periods turns
	streets                     *basemap // nil with none
	summaries                   *shelf   // nil with none
	// started tells a page that was left open that the cloud has restarted, and so may have another result.
	started time.Time
}

// A server answers for one history.
type server struct {
	*site
	shelf  *shelf
	scales scales
}

// Options are those of soothsum.PageOptions.
type Options struct {
	Streets, Credit string
	Colours         []string
}

// Handler serves the page at / and the API under /api/. Unless summaries is nil, it serves their API under
// /summary/api/. It calls status and the readers from many goroutines, and takes a window never to change once listed.
func Handler(status func() cloud.Status, windows, summaries history.Reader, t *task.Task, options Options) (http.Handler, error) {
	streets, err := findStreets(options.Streets, options.Credit)
	if err != nil {
		return nil, err
	}
	colours, err := parseScales(options.Colours, t)
	if err != nil {
		return nil, err
	}
	common := &site{
		status: status, streets: streets, started: time.Now().UTC(),
		queries: make(turns, queriesAtOnce), downloads: make(turns, downloadsAtOnce), periods: make(turns, periodsAtOnce),
	}
	frequent := &server{site: common, shelf: &shelf{reader: windows}, scales: scales{fixed: colours}}
	mux := frequent.routes()
	mux.HandleFunc("/", serveAsset)
	if streets != nil && streets.Archive {
		mux.Handle("/"+archiveName, streets)
	}
	if summaries != nil {
		common.summaries = &shelf{reader: summaries}
		rare := &server{site: common, shelf: common.summaries, scales: scales{fixed: colours}}
		mux.Handle("/summary/api/", http.StripPrefix("/summary", rare.routes()))
		mux.HandleFunc("/summary", redirectTo("./#results=summary"))
		mux.HandleFunc("/summary/{$}", redirectTo("../#results=summary"))
	}
	allowed := policy(streets)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", allowed)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-cache")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			fail(w, refuse(http.StatusMethodNotAllowed, "the page is read-only: use GET or HEAD"))
			return
		}
		mux.ServeHTTP(w, r)
	}), nil
}

// redirectTo keeps the address relative, since a proxy may serve the page under a path.
func redirectTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", address)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

func (s *server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) { fail(w, nothingAt(r.URL.Path)) })
	mux.Handle("/api/status", endpoint(nil, s.progress))
	mux.Handle("/api/windows", endpoint(s.queries, s.windows, "offset", "limit"))
	mux.Handle("/api/result", endpoint(s.queries, s.overview, "window"))
	mux.Handle("/api/truths", endpoint(s.queries, s.table, "window", "quantity", "bucket", "search", "sort", "order", "empty", "offset", "limit"))
	mux.Handle("/api/map", endpoint(s.queries, s.cells, "window", "quantity", "bucket"))
	mux.Handle("/api/history", endpoint(s.queries, s.series, "window", "id", "windows"))
	mux.Handle("/api/maps", endpoint(s.queries, s.maps, "window", "quantity", "bucket", "windows"))
	mux.Handle("/api/now", endpoint(s.queries, s.now))
	for _, format := range []string{results.CSV, results.JSON, results.GeoJSON} {
		mux.HandleFunc("/api/truths."+format, func(w http.ResponseWriter, r *http.Request) { s.download(w, r, format) })
	}
	for name, format := range map[string]string{"values": results.JSON, "values.json": results.JSON, "values.csv": results.CSV} {
		mux.HandleFunc("/api/"+name, func(w http.ResponseWriter, r *http.Request) { s.values(w, r, format) })
	}
	return mux
}

// endpoint serves an answer as JSON. It gives up its turn before it writes, so
// that a slow reader holds nobody up.
func endpoint[Reply any](queue turns, answer func(*query) (Reply, error), parameters ...string) http.HandlerFunc {
	inTurn := func(r *http.Request) (reply Reply, err error) {
		q, err := parseQuery(r, parameters...)
		if err != nil {
			return reply, err
		}
		if queue != nil {
			if err := queue.take(r.Context()); err != nil {
				return reply, err
			}
			defer queue.release()
		}
		return answer(q)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		reply, err := inTurn(r)
		if err == nil {
			body, err = json.Marshal(reply)
		}
		if err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", mediaTypes[results.JSON])
		_, _ = impatient{w}.Write(packed(w, r, append(body, '\n')))
	}
}

// packed compresses a large answer, if the visitor can take that. A city's map is mostly nulls.
func packed(w http.ResponseWriter, r *http.Request, body []byte) []byte {
	const large = 16 << 10
	w.Header().Set("Vary", "Accept-Encoding")
	if len(body) < large || !acceptsGzip(r) {
		return body
	}
	w.Header().Set("Content-Encoding", "gzip")
	return gzipped(body)
}

func acceptsGzip(r *http.Request) bool {
	return slices.Contains(strings.Split(strings.ReplaceAll(r.Header.Get("Accept-Encoding"), " ", ""), ","), "gzip")
}

func gzipped(content []byte) []byte {
	var smaller bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&smaller, gzip.BestSpeed) // the level exists, and a buffer cannot fail
	_, _ = packer.Write(content)
	_ = packer.Close()
	return smaller.Bytes()
}

// turns limits how many requests do a kind of work at once.
type turns chan struct{}

func (t turns) take(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return refuse(http.StatusServiceUnavailable, "the cloud is busy with other visitors: try again")
	}
}

func (t turns) release() { <-t }

// impatient drops a visitor who stops reading, and with it the memory held.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	wait := longestWait + task.TransferTime(len(p))
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(wait)) // not every writer has one
	return w.ResponseWriter.Write(p)
}

// A refusal is an error with its HTTP status. Any other error is a 500.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

func nothingAt(path string) error {
	return refuse(http.StatusNotFound, "there is nothing at %.80q", path)
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	w.Header().Set("Content-Type", mediaTypes[results.JSON])
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
}
