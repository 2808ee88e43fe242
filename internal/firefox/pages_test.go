//go:build unix

package firefox_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/soothsum/soothsum/internal/firefox"
	"github.com/soothsum/soothsum/internal/transcript"
)

var (
	enabled     = flag.Bool("firefox", false, "run both pages in Firefox, which must be on PATH")
	screenshots = flag.String("screenshots", "", "a `folder` to save pictures of the pages in")
)

// A rig is the built command and a browser. It uses the pages as a person would, and nothing of their insides.
type rig struct {
	*firefox.Browser
	program string
}

func TestBothPages(t *testing.T) {
	if !*enabled {
		t.Skip("give -firefox to run it")
	}
	r := rig{program: filepath.Join(t.TempDir(), "peer")}
	if said, err := exec.Command("go", "build", "-o", r.program, "../../peer").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	r.Browser = firefox.Start(t)
	t.Run("a resident reads a campaign", r.resident)
}

func write(t *testing.T, dir, name string, content []byte) (path string) {
	path = filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// testnet plays a task with six made-up users, until the test ends.
func (r rig) testnet(t *testing.T, terms string, flags ...string) *transcript.Transcript {
	dir, said := t.TempDir(), &transcript.Transcript{}
	command := exec.CommandContext(t.Context(), r.program, "testnet", "--seed=1", "--users=6", "--http=0", "--task", write(t, dir, "task.toml", []byte(terms)))
	command.Args = append(command.Args, flags...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "TMPDIR="+dir), said, said
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGINT) } // so that it stops its peers
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return said
}

// inspect checks that the page fits the phone.
func inspect(t *testing.T, p *firefox.Tab, name string) {
	t.Helper()
	p.Await(`document.documentElement.scrollWidth <= innerWidth`)
	if *screenshots != "" {
		write(t, *screenshots, "firefox-"+name+".png", p.Screenshot())
	}
}

const air = `
name = "city air"
protocol = "mpc"
unit = "µg/m³"
range = [0, 500]
bands = [{ name = "low", up_to = 1 }, { name = "high" }]
`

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
