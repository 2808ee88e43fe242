package volunteer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/task"
)

// Part is what one file gives to a task.
type Part struct {
	ID   int
	Name string
	Used int
	// Fault is why none of it is used, if that is so.
	Fault    string
	Controls []Control
	// Track says that it gives positions to another file.
	Track           bool
	Warnings, Notes []string
	LeftOut         []LeftOut
	// Fates counts its readings by what became of them, and Stretches says which they are.
	Fates     map[Fate]int
	Stretches []Stretch

	// path is the name, with a number if an earlier file has the same.
	path    string
	format  task.Format
	content []byte
	fault   error
}

// LeftOut is the readings that do not count, for one reason.
type LeftOut struct {
	Reason   string
	Count    int
	Examples []string
}

// overruled is why a file's reading of an item is left out.
const overruled = "is replaced by your own answer on this page"

// gathered is a draft that has been read.
type gathered struct {
	// source has all of it but the files that cannot be read.
	source readings.Together
	parts  []Part
	// entries has its sound readings, of any time. Those that were typed have their ID as their Line.
	entries []readings.Entry
	// unsound has why each other typed reading is left out, by its ID.
	unsound map[int]string
}

func (w *visit) gather(t *task.Task, d draft) (g gathered, err error) {
	for _, f := range d.Files {
		part := Part{ID: f.ID, Name: f.Name, format: f.Format, path: f.Name}
		if slices.ContainsFunc(g.parts, func(earlier Part) bool { return earlier.Name == f.Name }) {
			part.path = fmt.Sprintf("%s (%d)", f.Name, f.ID)
		}
		if part.content, err = w.store.Get(f.Key); err != nil {
			return g, err
		}
		g.parts = append(g.parts, part)
	}
	answered := map[readings.Item]bool{}
	for _, typed := range d.Typed {
		answered[typed.item()] = isByItem(t)
	}
	g.readFiles(t, answered)
	for i := range g.parts {
		p := &g.parts[i]
		p.Controls = controlsOf(t, p.format, readings.Headers(t, p.feed()), p.fault)
	}
	return g, g.readTyped(t, d.Typed)
}

// readFiles reads them as one, as the command does, so that a track places a log. A file with a fault is set aside,
// and the rest are read again.
func (g *gathered) readFiles(t *task.Task, answered map[readings.Item]bool) {
	for {
		var sound []*Part
		for i := range g.parts {
			if g.parts[i].fault == nil {
				sound = append(sound, &g.parts[i])
			}
		}
		if sound == nil {
			return
		}
		err := g.readTogether(t, sound, answered)
		if err == nil {
			return
		}
		if fault, isOfOneFile := errors.AsType[*cells.FileError](err); isOfOneFile {
			if at := slices.IndexFunc(sound, func(p *Part) bool { return p.path == fault.Path }); at >= 0 {
				sound = sound[at : at+1]
			}
		}
		for _, p := range sound {
			p.fault, p.Fault = err, p.inPlainWords(err.Error())
		}
	}
}

func (g *gathered) readTogether(t *task.Task, parts []*Part, answered map[readings.Item]bool) error {
	var feeds []task.Feed
	for _, p := range parts {
		feeds = append(feeds, p.feed())
	}
	source, err := readings.OpenEach(feeds)
	if err != nil {
		return err
	}
	if err := source.Await(context.Background()); err != nil { // it is all in memory
		return err
	}
	if isByItem(t) {
		source = readings.Without(t, source, answered, overruled)
	}
	entries, selection, err := readings.AllEntries(t, source)
	if err != nil {
		return err
	}
	for _, p := range parts {
		p.take(selection)
	}
	g.source, g.entries = append(g.source, source), entries
	return nil
}

func (g *gathered) readTyped(t *task.Task, all []Typed) error {
	var given task.Rows
	var ids []int
	for _, typed := range all {
		if !typed.IsBlank {
			given, ids = append(given, typed.Row), append(ids, typed.ID)
		}
	}
	source, err := readings.Open(given)
	if err != nil {
		return err
	}
	entries, selection, err := readings.AllEntries(t, source)
	g.unsound = map[int]string{}
	for _, o := range selection.LeftOut {
		for _, line := range o.Lines {
			g.unsound[ids[line-1]] = o.Reason
		}
	}
	if err != nil {
		return nil //nolint:nilerr // they are all left out, as after an edit of the task that none of them fits
	}
	for _, entry := range entries {
		entry.Line = ids[entry.Line-1]
		g.entries = append(g.entries, entry)
	}
	g.source = append(g.source, source)
	return nil
}

func (p *Part) feed() task.Feed {
	return task.Feed{Path: p.path, Format: p.format, Stream: bytes.NewReader(p.content), Spell: asControl}
}

// take picks out what a selection says of the part.
func (p *Part) take(selection readings.Selection) {
	p.Used = selection.UsedOf[p.path]
	for _, file := range selection.Files {
		if file.Path == p.path {
			p.Track, p.Notes, p.Warnings = file.Places, file.Notes, file.Warnings
		}
	}
	for _, o := range selection.LeftOut {
		if o.File != p.path {
			continue
		}
		left := LeftOut{Reason: o.Reason, Count: o.Count}
		for _, example := range o.Examples() {
			left.Examples = append(left.Examples, p.inPlainWords(example))
		}
		p.LeftOut = append(p.LeftOut, left)
	}
}

// inPlainWords turns "walk.csv:3" at the start of a message into "line 3". The page shows it under the file's name.
func (p *Part) inPlainWords(message string) string {
	if rest, isOfFile := strings.CutPrefix(message, p.path+": "); isOfFile {
		return rest
	}
	if rest, isOfLine := strings.CutPrefix(message, p.path+":"); isOfLine {
		return "line " + rest
	}
	return message
}
