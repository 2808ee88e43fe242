package follow

import (
	"io"
	"os"

	"github.com/soothsum/soothsum/internal/readings/rows"
)

// AddJournal reads one more folder, in which the rows of sensors and streams are kept, and reports whether it exists.
// Unlike other folders, it does not keep the feed from ending. Adding it again changes nothing.
func (f *Feed) AddJournal(path string, settings rows.Settings) (exists bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.journal != nil {
		return true
	}
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	f.journal = &folder{path: path, settings: settings, info: info}
	f.folders = append(f.folders, f.journal)
	return true
}

// SetAside says whether to ignore the rows of a stream, as when the journal has them. Its end is still awaited.
func (f *Feed) SetAside(stream io.Reader, isAside bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.named {
		if file.from == stream {
			file.isAside = isAside
		}
	}
}
