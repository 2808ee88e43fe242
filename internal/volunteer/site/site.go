// Package site is the volunteer's page, as plain files.
package site

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed assets
var assets embed.FS

// Building is what to say while the program is built.
const Building = "building the volunteer's page, which the first time takes about a minute"

// Files are the page's, by name.
type Files map[string][]byte

// Get returns the page with its program: the one that is built in, or else a new build. building is called before that.
func Get(ctx context.Context, building func()) (Files, error) {
	files, err := read(assets, "assets")
	if err != nil {
		return nil, err
	}
	program, err := program(ctx, building)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, program)
	files.stampWorker()
	return files, nil
}

// stampWorker tells the service worker which files to keep. A browser fetches them anew only when the worker's own text
// has changed, so that has a hash of them all.
func (f Files) stampWorker() {
	const worker = "offline.js"
	hash, kept := sha256.New(), []string{`"./"`}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		hash.Write(fmt.Appendf(nil, "%q %x\n", name, sha256.Sum256(f[name])))
		if name != worker && name != "index.html" {
			kept = append(kept, strconv.Quote(name))
		}
	}
	stamp := fmt.Appendf(nil, "const version = \"%x\", files = [%s];\n", hash.Sum(nil), strings.Join(kept, ", "))
	f[worker] = append(stamp, f[worker]...)
}

func read(from fs.FS, dir string) (Files, error) {
	entries, err := fs.ReadDir(from, dir)
	files := Files{}
	for i := 0; err == nil && i < len(entries); i++ {
		files[entries[i].Name()], err = fs.ReadFile(from, dir+"/"+entries[i].Name())
	}
	return files, err
}

// Write puts the files in a folder, for any web server to host.
func (f Files) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Handler serves the files. A browser keeps them, and asks each time whether they have changed.
func (f Files) Handler() http.Handler {
	tags := map[string]string{}
	for name, content := range f {
		tags[name] = fmt.Sprintf(`"%x"`, sha256.Sum256(content))
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		if name == "" {
			name = "index.html"
		}
		if f[name] == nil {
			http.NotFound(w, r)
			return
		}
		header := w.Header()
		header.Set("ETag", tags[name])
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Content-Security-Policy", "frame-ancestors 'none'") // the rest is in the page, for any host
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(f[name]))
	})
	return routes
}
