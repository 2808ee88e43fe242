// Package chromium lets a test drive a real browser, over the DevTools protocol on a pair of pipes.
package chromium

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// A Browser is a headless Chromium that reaches only 127.0.0.1, which is also every name under .test.
type Browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
}

// Need skips the test if there is no Chromium, or fails it in CI.
func Need(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs a browser")
	}
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("chromium is not on PATH: install it to test the page")
	}
}

// frugal leaves out what no test looks at. Even a headless window has an address bar, whose menus are pages of their own.
// With one process for a site, its tabs compile the WebAssembly of the volunteer's page only once.
var frugal = []string{
	"--process-per-site",
	"--no-startup-window", "--disable-extensions", "--disable-component-extensions-with-background-pages",
	"--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess",
}

// Start runs a browser until the test ends.
func Start(t testing.TB, flags ...string) *Browser {
	t.Helper()
	Need(t)
	// Its helper processes may still write here for a moment, which t.TempDir takes for a failure.
	profile, err := os.MkdirTemp("", "soothsum-chromium") //nolint:usetesting // see above
	check(t, err)
	command := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--no-proxy-server",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	command.Args = slices.Concat(command.Args, frugal, flags)
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	input, commands, err := os.Pipe()
	check(t, err)
	defer input.Close()
	replies, output, err := os.Pipe()
	check(t, err)
	defer output.Close()
	command.ExtraFiles = []*os.File{input, output}
	check(t, command.Start())
	t.Cleanup(func() {
		commands.Close() // which makes it quit
		defer time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait()
		replies.Close()
		os.RemoveAll(profile)
	})
	return &Browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("chromium: %v", err)
	}
}
