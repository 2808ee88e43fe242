//go:build unix

package firefox_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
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
	t.Run("a volunteer measures", r.walker)
	t.Run("a volunteer labels", r.labeller)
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
