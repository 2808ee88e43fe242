//go:build unix

package firefox_test

import (
	"strings"
	"testing"
)

func (r rig) resident(t *testing.T) {
	said := r.testnet(t, air+`
every = "1h"
map = { south = 48.10, west = 11.50, north = 48.11, east = 11.515 }
summary = { every = "month", cell = 250, max_cell = 1000 }
time = { start = 2026-03-16T06:00:00, end = 2026-03-16T09:00:00 }
`, "--guests=0", "--in-process")
	p := r.Open(t, said.Await(t, `the page: (\S+)\n`))
	p.See("#now .answer", "high")
	p.See("#map-title", "average for 16 Mar 2026") // the page has followed the runs by itself
	p.See("#history-title", "Highest value")
	p.Await(`$('#map').getBoundingClientRect().bottom <= innerHeight`)
	p.Await(`(({offsetLeft: x, offsetTop: y}) => $('#cells').getContext('2d').getImageData(x + 9, y + 9, 1, 1).data[3] === 255)($('#chosen-cell'))`)
	inspect(t, p, "first-screen")

	p.Click("#zoom-in")
	p.Click("#whole-area")
	p.Scroll("#map", 120)
	p.Await(`$('#map').getBoundingClientRect().bottom < innerHeight / 2 + 100 && $('#whole-area').hidden`)
	p.Click("#map")
	p.See("#tip", "µg/m³, high")

	p.StandAt(48.1012, 11.5012)
	p.Click("#locate")
	p.See("#history-title", "Your cell 48.10112N 11.50168E")
	p.See("#reading", "µg/m³, high")
	inspect(t, p, "my-cell")
	p.Click("#sort-uncertainty")
	p.Type("#search", "48.10")
	p.Await(`location.hash.includes('search=48.10')`)
	p.Click("#share")
	p.See("#shared-note", "It leaves out your cell")
	link, rows := p.Text(`$('#shared-link').value`), p.Text(`$('#rows').textContent`)
	if strings.Contains(link, "site=") || strings.Contains(link, "map=") {
		t.Errorf("the link is %s", link)
	}

	p = r.Open(t, link)
	p.See("#rows", rows)
	p.Click("#show-frequent")
	p.See("#reading", "08:00")
	p.Click("#previous")
	p.See("#reading", "07:00")
	p.Await(`$('#history .line').points.length === 2`)
	inspect(t, p, "hours")
	if file := p.Text(`fetch($('#csv').href).then(reply => reply.text())`); !strings.Contains(file, "whole area 2026-03-16T07:00:00Z") {
		t.Errorf("the download is %s", file)
	}
}
