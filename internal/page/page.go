// Package page serves a cloud's progress and results, read-only: as a page that
// needs nothing from the internet, and as JSON under /api/.
package page

import (
	"net/http"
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
