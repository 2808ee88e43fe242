//go:build unix

package firefox_test

import (
	"fmt"
	"strings"
	"testing"
)

// The testnet prints a link for each guest.
const (
	firstLink  = `on this machine:\n(\S+)\n`
	secondLink = `on this machine:\n\S+\n(\S+)\n`
)

func (r rig) walker(t *testing.T) {
	said := r.testnet(t, air+"map = { south = 48.10, west = 11.50, north = 48.104, east = 11.506, cell = 250 }", "--guests=2")
	p := r.Open(t, said.Await(t, firstLink))
	p.See("#title", "city air")
	inspect(t, p, "invited")
	p.StandAt(48.1012, 11.5012)
	p.Type("#value-0", "12,5")
	p.Click("#add")
	p.See("#added", "Added")
	p.See("#typed", "12.5 µg/m³")

	p.Await(`navigator.serviceWorker.controller`)
	p.SetOffline(true)
	p.Reload()
	p.See("#state", "1 reading is not sent")
	p.ChooseFile("#files", write(t, t.TempDir(), "walk.csv", []byte("lat,lon,value\n48.103,11.505,21\n")))
	p.See("#state", "2 readings are not sent")
	p.Click("#send")
	p.See("#send-failure", "offline")
	p.SetOffline(false)

	p.Click("#send")
	p.See("#state", "Sent")
	p.Click("#withdraw")
	p.See("#state", "Taken back")
	p.Click("#send")
	p.See("#state", "Sent")
	inspect(t, p, "sent")

	// The run closes with the second guest's upload.
	other := r.Open(t, said.Await(t, secondLink))
	other.StandAt(48.1012, 11.5012)
	other.Type("#value-0", "14")
	other.Click("#send")
	other.See("#result", "8 people took part")

	p = r.Open(t, said.Await(t, firstLink))
	p.See("#result", "8 people took part")
	p.See("#result tbody", "12.5 µg/m³")
	p.Click("#results-title")
	inspect(t, p, "result")
	r.Open(t, said.Await(t, `the page: (\S+)\n`)).See("#about", "from 8 users")
}

func (r rig) labeller(t *testing.T) {
	var items []string
	for n := range 12 {
		items = append(items, fmt.Sprintf(`"photo %d"`, n+1))
	}
	said := r.testnet(t, `
name = "pets"
protocol = "mpc"
labels = ["cat", "dog"]
objects = [`+strings.Join(items, ", ")+`]
`)
	p := r.Open(t, said.Await(t, firstLink))
	p.Click("label:has(#item-0-1)")
	p.Click("#later")
	p.See("#page", "11 to 12 of 12")
	p.Click("label:has(#item-1-0)")
	p.See("#answered", "2 of 12")
	p.Reload()
	p.See("#answered", "2 of 12")
	inspect(t, p, "labels")
	p.Click("#send")
	p.See("#result", "7 people took part")
	p.See("#result tbody tr", "photo 1dog")

	p = r.Open(t, said.Await(t, `the page: (\S+)\n`))
	p.Type("#search", "photo 1")
	p.See("#matches", "1–4 of 4")
	p.See("td.observers", "+")
	inspect(t, p, "table")
}
