package history

import (
	"slices"
	"time"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/task"
)

// PlaceColumns are those of a place's lines. They are the same for any task, so that no edit breaks what reads them.
var PlaceColumns = []string{
	"time", "object", "quantity", "value", "unit", "uncertainty", "spread", "band", "observers", "status", "lat", "lon", "size",
}

// nowhere is the site of a place that a quantity does not have.
const nowhere = -1

// A Place finds one position or name in each window, whatever its task was then. It is for one goroutine.
type Place struct {
	position *orb.Point
	name     string
	// named is the first map in which the name was found, at namedSite. An edit can move a cell's centre, and so its name.
	named     *task.Layout
	namedSite int
	// sites has the place's site in each block, by the task's [Fingerprint].
	sites map[string][]int
}

// PlaceAt is the smallest cell that holds a position.
func PlaceAt(lat, lon float64) *Place {
	return &Place{position: &orb.Point{lon, lat}, sites: map[string][]int{}}
}

// PlaceNamed is a listed object, a cell or a station. With no name it is the only site that a quantity has.
// The name means what it does in the present task, or else in the first window to have it.
func PlaceNamed(name string, present *task.Task) *Place {
	p := &Place{name: name, sites: map[string][]int{}}
	p.sitesIn(present)
	return p
}

// Lines has the place's values in the buckets that wanted accepts, in order of time and then of quantity.
// Times are in UTC, and a pooled cell is read as [LinesAt] says. An empty quantity takes all.
// It also reports whether the window had the place and the quantity.
func (p *Place) Lines(r *task.Result, quantity string, wanted func(start time.Time) bool) (lines []task.Line, found bool) {
	layout, sites := r.Task.Layout(), p.sitesIn(r.Task)
	var objects []int
	for bucket := range layout.Buckets {
		for block, b := range layout.Blocks {
			if sites[block] == nowhere || quantity != "" && quantity != b.Name {
				continue
			}
			found = true
			if wanted(layout.BucketStart(bucket)) {
				objects = append(objects, b.Object(bucket, sites[block]))
			}
		}
	}
	complete := completer(r.Task)
	for object, line := range LinesAt(r, objects) {
		block, bucket, site := layout.Locate(object)
		line.Object = layout.SiteName(block, site)
		if r.Task.Time != nil {
			line.Time = layout.BucketStart(bucket).UTC().Format(time.RFC3339)
		}
		lines = append(lines, complete(line))
	}
	return lines, found
}

func (p *Place) sitesIn(t *task.Task) []int {
	fingerprint := Fingerprint(t)
	if p.sites[fingerprint] != nil {
		return p.sites[fingerprint]
	}
	layout := t.Layout()
	var sites []int
	if t.Map != nil {
		sites = slices.Repeat([]int{p.siteOnMap(layout)}, len(layout.Blocks))
	} else {
		for block := range layout.Blocks {
			sites = append(sites, p.siteByName(layout, block))
		}
	}
	p.sites[fingerprint] = sites
	return sites
}

func (p *Place) siteOnMap(layout *task.Layout) int {
	if p.position != nil {
		if site, inside := layout.Cell(p.position.Lat(), p.position.Lon()); inside {
			return site
		}
		return nowhere
	}
	if p.named != nil {
		if site, ok := layout.SameSite(p.named, p.namedSite); ok {
			return site
		}
		if _, isStation := p.named.Station(p.namedSite); isStation { // its number may be another station's here
			return nowhere
		}
	}
	site := p.siteByName(layout, 0)
	if p.named == nil && site != nowhere {
		p.named, p.namedSite = layout, site
		clear(p.sites) // a map that lacked the name may have the cell
	}
	return site
}

func (p *Place) siteByName(layout *task.Layout, block int) int {
	sites := layout.Blocks[block].Sites
	if p.position != nil {
		return nowhere
	}
	if p.name == "" && sites == 1 {
		return 0
	}
	for site := range sites {
		if layout.SiteName(block, site) == p.name {
			return site
		}
	}
	return nowhere
}
