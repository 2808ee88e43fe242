package task

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/textfile"
)

// Row is one reading. It needs only the fields that its task asks for.
type Row struct {
	Object   string
	Quantity string // in a task that has several
	Time     time.Time
	Lat, Lon float64
	Value    float64 // NaN is a missing one
	Label    string
}

// A Source is readings that have not been matched to a task: [Rows], a [Window] or a [Feed].
type Source interface{ source() }

func (Rows) source()   {}
func (Window) source() {}
func (*Feed) source()  {}

// Rows are readings in memory.
type Rows []Row

// Window gives the readings in memory for one window of a recurring task.
type Window func(start, end time.Time) (Rows, error)

// Feed is a file that may grow or be replaced, a folder of such files, a stream, or a sensor.
type Feed struct {
	Path   string
	Format Format
	// Stream, if set, is read to its end, once. Path then only names it in messages.
	Stream io.Reader
	// Live says that the Stream's rows come as they are measured. If they have no times and the task needs some, each
	// gets the time of its arrival, and a user keeps them in its folder until their runs are over.
	Live bool
	// URL, if set, is that of a sensor. It is asked for its readings every minute, and its answers are kept likewise.
	// Path then only names it in messages.
	URL string
	// With are more files, folders or streams, such as a log's GPX track. They take this one's Format and Spell.
	With []*Feed
	// Spell, if set, writes a setting of the Format as the program's own users would give it, wherever a message
	// mentions one. It takes a soothsum.Remedy. Without it, messages name the Format's fields.
	Spell func(remedy.Remedy) string
}

// Follow makes a feed of a file or a folder. A pipe is read as a stream.
func Follow(path string, format Format) (*Feed, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, textfile.PathError(path, err)
	}
	return &Feed{Path: path, Format: format}, format.Check()
}

// FollowStream makes a feed of a stream. name is for messages. Rows with no time get the time of their arrival.
func FollowStream(name string, stream io.Reader, format Format) (*Feed, error) {
	return &Feed{Path: name, Format: format, Stream: stream, Live: true}, format.Check()
}

// FollowSensor makes a feed of a sensor that answers at an http or https address, with JSON or with one number.
// Messages name it without the address's user, password and query.
func FollowSensor(address string, format Format) (*Feed, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("a sensor's address must be like http://192.168.1.40/data.json")
	}
	name := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	return &Feed{Path: name.String(), Format: format, URL: address}, format.Check()
}

// Omission is the readings that are left out for one reason.
type Omission struct {
	// Reason follows the words "the reading", and quotes no reading, object, time or place.
	Reason string
	Count  int
	// File is empty for readings in memory.
	File string
	// Lines has those of the first hundred, or their places among the [Rows], from 1.
	// A fault of several rows together has none.
	Lines []int
}

// Place names a line of the omission's source or, for 0, the whole of it.
func (o Omission) Place(line int) string {
	switch {
	case line == 0:
		return cmp.Or(o.File, "the readings")
	case o.File == "":
		return fmt.Sprintf("reading %d", line)
	}
	return fmt.Sprintf("%s:%d", o.File, line)
}

// String can go in a log.
func (o Omission) String() string {
	first := 0
	if len(o.Lines) > 0 {
		first = o.Lines[0]
	}
	text := fmt.Sprintf("%s: left out: the reading %s", o.Place(first), o.Reason)
	if o.Count > 1 {
		text += fmt.Sprintf(" (and %d more like it)", o.Count-1)
	}
	return text
}
