package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/soothsum/soothsum/internal/results"
)

//go:embed assets
var embedded embed.FS

// mediaTypes is fixed here because package mime believes the machine's registry.
var mediaTypes = map[string]string{
	"html": "text/html; charset=utf-8", "css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml", "txt": "text/plain; charset=utf-8",
	results.CSV: "text/csv; charset=utf-8", results.JSON: "application/json", results.GeoJSON: "application/geo+json",
}

type asset struct{ plain, gzipped []byte }

// A bundle is the page's files. The page asks for them under their version, so a browser can keep them for ever.
type bundle struct {
	version string
	files   map[string]asset
}

var assets = sync.OnceValue(func() bundle {
	b, err := loadBundle()
	if err != nil {
		panic(err) // the files are part of the program
	}
	return b
})

func loadBundle() (bundle, error) {
	b, hash := bundle{files: map[string]asset{}}, sha256.New()
	var modules []string
	err := fs.WalkDir(embedded, "assets", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(file, "assets/")
		content, err := embedded.ReadFile(file)
		b.files[name] = asset{content, gzipped(content)}
		hash.Write(content)
		if path.Dir(name) == "." && path.Ext(name) == ".js" {
			modules = append(modules, name)
		}
		return err
	})
	if err != nil {
		return b, err
	}
	b.version = fmt.Sprintf("%x", hash.Sum(nil)[:8])
	index, err := template.New("").Parse(string(b.files["index.html"].plain))
	if err != nil {
		return b, err
	}
	var page bytes.Buffer
	err = index.Execute(&page, map[string]any{"Version": b.version, "Modules": modules})
	b.files["index.html"] = asset{page.Bytes(), gzipped(page.Bytes())}
	return b, err
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	b := assets()
	name, isVersioned := strings.CutPrefix(r.URL.Path[1:], b.version+"/")
	if r.URL.Path == "/" {
		name = "index.html"
	}
	file, found := b.files[name]
	if !found {
		fail(w, nothingAt(r.URL.Path))
		return
	}
	if isVersioned {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	content := file.plain
	if acceptsGzip(r) {
		content = file.gzipped
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.Header().Set("Vary", "Accept-Encoding")
	w.Header().Set("Content-Type", mediaTypes[strings.TrimPrefix(path.Ext(name), ".")])
	w.Header().Set("ETag", `W/"`+b.version+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
