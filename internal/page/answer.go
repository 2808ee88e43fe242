package page

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/results"
)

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
