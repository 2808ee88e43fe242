package page

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/textfile"
)

// A basemap is the streets that the map is drawn on. The exported fields are for the browser.
type basemap struct {
	// Address has {z}, {x} and {y}, or is that of the PMTiles file.
	Address string `json:"address"`
	Archive bool   `json:"archive"`
	Vector  bool   `json:"vector"`
	MaxZoom int    `json:"max_zoom"`
	Credit  string `json:"credit"`

	file, origin string // one is set
}

const (
	archiveName = "streets.pmtiles"
	// The deepest zooms that tile servers usually have.
	usualImageZoom, usualVectorZoom = 19, 15
)

var plainHost = regexp.MustCompile(`^[A-Za-z0-9.-]+(:\d+)?$`)

// findStreets takes a tile address or a file's path. With neither there are none.
func findStreets(source, credit string) (s *basemap, err error) {
	switch {
	case source == "":
		return nil, nil
	case strings.Contains(source, "://"):
		s, err = streetsAt(source)
	default:
		s, err = streetsIn(source)
	}
	if err != nil {
		return nil, fmt.Errorf("streets: %w", err)
	}
	s.Credit = cmp.Or(credit, "© OpenStreetMap contributors")
	return s, nil
}

func streetsAt(address string) (*basemap, error) {
	u, err := url.Parse(address)
	fields := strings.NewReplacer("{z}", "", "{x}", "", "{y}", "", "{r}", "")
	// The host goes into the page's policy, and Leaflet throws at a field that it does not know.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || !plainHost.MatchString(u.Host) || strings.Contains(fields.Replace(address), "{") ||
		!strings.Contains(address, "{z}") || !strings.Contains(address, "{x}") || !strings.Contains(address, "{y}") {
		return nil, fmt.Errorf("%q is not a tile address such as https://tiles.example.org/{z}/{x}/{y}.png, nor a PMTiles file on this machine", address)
	}
	s := &basemap{Address: address, MaxZoom: usualImageZoom, origin: u.Scheme + "://" + u.Host}
	if kind := path.Ext(u.Path); kind == ".mvt" || kind == ".pbf" {
		s.Vector, s.MaxZoom = true, usualVectorZoom
	}
	return s, nil
}

func streetsIn(name string) (*basemap, error) {
	// These are from version 3 of the PMTiles specification.
	const (
		magic, headerBytes                                 = "PMTiles\x03", 127
		indexCompression, tileCompression, tileType, depth = 97, 98, 99, 101
		gzip, vector, lastImage                            = 2, 1, 5
	)
	file, err := os.Open(name)
	if err != nil {
		return nil, textfile.PathError("cannot read "+name, err)
	}
	defer file.Close()
	header := make([]byte, headerBytes)
	if _, err := io.ReadFull(file, header); err != nil || !strings.HasPrefix(string(header), magic) {
		return nil, fmt.Errorf("%s is not a PMTiles file of version 3", name)
	}
	if max(header[indexCompression], header[tileCompression]) > gzip || header[tileType] < vector || header[tileType] > lastImage {
		return nil, fmt.Errorf("%s must have MVT tiles or images, with gzip or no compression", name)
	}
	return &basemap{Address: archiveName, Archive: true, Vector: header[tileType] == vector, MaxZoom: int(header[depth]), file: name}, nil
}

// ServeHTTP gives the parts of the file that the browser asks for.
func (s *basemap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file, err := os.Open(s.file)
	if err != nil {
		fail(w, refuse(http.StatusInternalServerError, "the file of streets cannot be read"))
		return
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/vnd.pmtiles")
	http.ServeContent(impatient{w}, r, "", time.Time{}, file)
}
