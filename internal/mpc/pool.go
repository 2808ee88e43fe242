package mpc

import (
	"maps"
	"slices"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// With max_cell, the readings of a cell under the floor count in the cell of twice the size, and so on up. A
// user's readings in a larger cell become one before anything is counted.

// pooling is one quantity's levels of cells. A task that does not pool has one, with all its objects.
type pooling struct {
	layout *task.Layout
	block  *task.Block
	// ends has where each level's sites end.
	ends     []int
	decibels float64 // in the range, if that is the scale
	budget   *budget // of each level's counts
}

func newPooling(layout *task.Layout, quantity int, margin float64) *pooling {
	p := &pooling{layout: layout, block: &layout.Blocks[quantity], ends: layout.Levels}
	if len(p.ends) < 2 {
		p.ends = []int{p.block.Sites}
	}
	if p.block.Scale == task.Decibel {
		p.decibels = (p.block.Range[1] - p.block.Range[0]) * (1 + 2*margin)
	}
	return p
}

func (p *pooling) pools() bool { return len(p.ends) > 1 }

// A level numbers its own cells as keys: by bucket, and then by site.
func (p *pooling) sites(level int) (first, n int) {
	if level > 0 {
		first = p.ends[level-1]
	}
	return first, p.ends[level] - first
}

func (p *pooling) keys(level int) int {
	_, n := p.sites(level)
	return n * p.layout.Buckets
}

func (p *pooling) key(level, object int) int {
	first, n := p.sites(level)
	return object/p.block.Sites*n + object%p.block.Sites - first
}

func (p *pooling) parent(object int) int {
	parent, _ := p.layout.Parent(p.block.First + object)
	return parent - p.block.First
}

// setup is that of counting a level's cells, as the method would count its objects.
func (p *pooling) setup(of *truth.Setup, level int, r releases) (*truth.Setup, releases) {
	setup := *of
	if setup.Objects, setup.References = p.keys(level), nil; p.budget != nil {
		setup.Errors = p.budget.errors()
	}
	const sumsOfALevel = 1000 // so that no two sums draw the same noise
	return &setup, releases{budget: p.budget, quantity: r.quantity, sums: sumsOfALevel * (level + 1)}
}

// stays marks the cells of a level that keep their readings.
func stays(setup *truth.Setup, b vec.Backend) *vec.Vector {
	return truth.NewRun(*setup, b).Observers().Above(float64(setup.MinObservers) - 0.5)
}

// With pooling, an upload names a cell by these, from its lowest bit. A larger cell's number then follows from the bits.
const (
	ofColumn = iota
	ofRow
	ofBucket
	axes
)

func (p *pooling) extents() [axes]int {
	return [axes]int{p.layout.Columns, p.layout.Rows, p.layout.Buckets}
}

// axisBits leaves the column room to name none. A summary's stations are named by the rows after the last.
func (p *pooling) axisBits() [axes]int {
	extents := p.extents()
	return [axes]int{share.KeyBits(extents[ofColumn]), share.KeyBits(extents[ofRow] + len(p.layout.Stations) - 1), share.KeyBits(extents[ofBucket] - 1)}
}

// keyBits is the size of what names an object in an upload.
func (p *pooling) keyBits() int {
	if !p.pools() {
		return share.KeyBits(p.keys(0))
	}
	sizes := p.axisBits()
	return sizes[ofColumn] + sizes[ofRow] + sizes[ofBucket]
}

// inUpload is what names one of the smallest cells.
func (p *pooling) inUpload(object int) int {
	if !p.pools() {
		return object
	}
	sizes, bucket, site := p.axisBits(), object/p.block.Sites, object%p.block.Sites
	if station, isStation := p.layout.Station(p.block.First + object); isStation {
		return (p.layout.Rows + station) << sizes[ofColumn]
	}
	return (bucket<<sizes[ofRow]|site/p.layout.Columns)<<sizes[ofColumn] | site%p.layout.Columns
}

// mostRows is how many objects a user can have readings of.
func (p *pooling) mostRows() int {
	if !p.pools() {
		return p.keys(0)
	}
	return p.keys(0) + len(p.layout.Stations)
}

// inTheClear does what [pooling.onShares] and [backend.mergeRepeats] do.
func (p *pooling) inTheClear(of *clearRunner, setup *truth.Setup, users [][]truth.Value) [][]truth.Value {
	for level := range len(p.ends) - 1 {
		inLevel := func(v truth.Value) bool {
			first, n := p.sites(level)
			return v.Object%p.block.Sites >= first && v.Object%p.block.Sites < first+n
		}
		keyed := make([][]truth.Value, len(users))
		for k, own := range users {
			for _, v := range p.merged(own) {
				if inLevel(v) {
					keyed[k] = append(keyed[k], truth.Value{Object: p.key(level, v.Object)})
				}
			}
		}
		counting, r := p.setup(setup, level, of.releases)
		c := &clearRunner{plan.NewPlain(counting, keyed), r, of.secrets}
		staying := c.Open(stays(counting, c))
		for _, own := range users {
			for i, v := range own {
				if inLevel(v) && staying[p.key(level, v.Object)] == 0 {
					own[i].Object = p.parent(v.Object)
				}
			}
		}
	}
	for k, own := range users {
		users[k] = p.merged(own)
	}
	return users
}

// merged has one of a user's readings for each object, in their order.
func (p *pooling) merged(own []truth.Value) (merged []truth.Value) {
	byObject := map[int][]task.Reading{}
	for _, v := range own {
		byObject[v.Object] = append(byObject[v.Object], task.Reading(v))
	}
	for _, object := range slices.Sorted(maps.Keys(byObject)) {
		value := plan.Mean(byObject[object], p.block.Scale)
		if labels := len(p.block.Labels); labels > 0 {
			value = plan.Commonest(byObject[object], labels)
		}
		merged = append(merged, truth.Value{Object: object, Value: value})
	}
	return merged
}
