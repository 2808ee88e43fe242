package page

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/soothsum/soothsum/task"
)

// One history stops at whichever of these it meets first.
const (
	usualWindows = 24
	mostWindows  = 200
	mostPoints   = 2000
	mostLoaded   = 5_000_000 // objects, which is about half a second of reading
)

type seriesReply struct {
	Site     string `json:"site"`
	Quantity string `json:"quantity"`
	Windows  int    `json:"windows"`
	// Limited says that the limits, and not the request, cut it short.
	Limited bool `json:"limited"`
	// Unreadable counts the windows that were passed over.
	Unreadable int `json:"unreadable,omitzero"`
	// Earlier is the window to ask for to go on.
	Earlier time.Time         `json:"earlier,omitzero"`
	Truths  []json.RawMessage `json:"truths"`
}

// series follows an object's site and quantity through its window's buckets,
// and back through the windows before.
func (s *server) series(q *query) (*seriesReply, error) {
	p, err := s.shelf.pick(q)
	if err != nil {
		return nil, err
	}
	if q.Get("id") == "" {
		q.reject("id", "is needed: take one from /api/truths")
	}
	object, wanted := q.number("id", 0, 0, len(p.Result.Truths)-1), q.number("windows", usualWindows, 1, mostWindows)
	if q.err != nil {
		return nil, q.err
	}
	block, bucket, site := p.layout.Locate(object)
	b, points := &p.layout.Blocks[block], min(p.layout.Buckets, mostPoints)
	reply := &seriesReply{Site: p.layout.SiteName(block, site), Quantity: b.Name, Windows: 1, Limited: points < p.layout.Buckets}
	from := min(max(0, bucket-points/2), p.layout.Buckets-points)
	reply.Truths = encodeLines(p.Result, covering(p.Result, objectsAt(b, site, from, points)))

	earlier := p.index - 1
	for loaded := 0; earlier >= 0 && reply.Windows < wanted; earlier-- {
		if reply.Limited = loaded >= mostLoaded || len(reply.Truths)+p.layout.Buckets > mostPoints; reply.Limited {
			break
		}
		if err := q.ctx.Err(); err != nil {
			return nil, err
		}
		window, err := s.shelf.reader.Load(p.starts[earlier]) // past the shelf, which it would empty
		if err != nil {
			reply.Windows, reply.Unreadable, loaded = reply.Windows+1, reply.Unreadable+1, loaded+len(p.Result.Truths)
			continue
		}
		objects := namesakes(window.Result.Task.Layout(), b, site, reply.Site)
		if reply.Limited = len(reply.Truths)+len(objects) > mostPoints; reply.Limited {
			break
		}
		reply.Truths = append(encodeLines(window.Result, covering(window.Result, objects)), reply.Truths...)
		reply.Windows, loaded = reply.Windows+1, loaded+len(window.Result.Truths)
	}
	if earlier >= 0 {
		reply.Earlier = p.local(p.starts[earlier])
	}
	return reply, nil
}

// namesakes finds a site's objects in another window. It goes by name, since
// the task may have been edited in between.
func namesakes(layout *task.Layout, like *task.Block, site int, name string) []int {
	block := slices.IndexFunc(layout.Blocks, func(b task.Block) bool { return b.Name == like.Name && b.Kind == like.Kind && b.Unit == like.Unit })
	if block < 0 {
		return nil
	}
	b := &layout.Blocks[block]
	if site >= b.Sites || layout.SiteName(block, site) != name {
		if site = slices.Index(b.Objects, name); site < 0 {
			return nil
		}
	}
	return objectsAt(b, site, 0, layout.Buckets)
}

// covering replaces each withheld cell by the smallest published one that holds it, if there is any.
func covering(result *task.Result, objects []int) []int {
	layout := result.Task.Layout()
	for i, object := range objects {
		objects[i], _ = layout.Covering(result.Truths, object)
	}
	return objects
}

func objectsAt(b *task.Block, site, firstBucket, buckets int) []int {
	objects := make([]int, buckets)
	for i := range objects {
		objects[i] = b.Object(firstBucket+i, site)
	}
	return objects
}
