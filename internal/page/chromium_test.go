package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A browser is Chromium, driven over the DevTools protocol on a pair of pipes.
type browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
}

type message struct {
	ID                int
	Method, SessionID string
	Params, Error     json.RawMessage
	Result            struct {
		TargetID, SessionID string
		Data                []byte
		Result              struct{ Value json.RawMessage }
		ExceptionDetails    json.RawMessage
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startBrowser(t testing.TB) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("chromium is not on PATH: install it to test the page")
	}
	// Its helper processes may still write here for a moment, which t.TempDir takes for a failure.
	profile := must(os.MkdirTemp("", "soothsum-chromium")) //nolint:usetesting // see above
	command := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	input, commands, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	defer output.Close()
	command.ExtraFiles = []*os.File{input, output}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		commands.Close() // which makes it quit
		defer time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait()
		replies.Close()
		os.RemoveAll(profile)
	})
	return &browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

// A tab fails its test on any uncaught exception or breach of the page's policy.
type tab struct {
	*browser
	t       testing.TB
	session string
	loaded  bool
}

func (b *browser) open(t testing.TB, url string, width int) *tab {
	p := &tab{browser: b, t: t}
	target := p.call("Target.createTarget", `{"url":"about:blank"}`).Result.TargetID
	p.session = p.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)).Result.SessionID
	t.Cleanup(func() {
		p.session = ""
		p.call("Target.closeTarget", fmt.Sprintf(`{"targetId":%q}`, target))
	})
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		p.call(domain+".enable", "{}")
	}
	p.resize(width, 900)
	p.loaded = false
	p.call("Page.navigate", fmt.Sprintf(`{"url":%q}`, url))
	for !p.loaded {
		p.receive()
	}
	return p
}

func (p *tab) call(method, params string) message {
	p.t.Helper()
	p.lastID++
	if _, err := fmt.Fprintf(p.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", p.lastID, p.session, method, params); err != nil {
		p.t.Fatal(err)
	}
	for {
		if m := p.receive(); m.ID == p.lastID {
			if m.Error != nil || m.Result.ExceptionDetails != nil {
				p.t.Fatalf("%s: %s%s", method, m.Error, m.Result.ExceptionDetails)
			}
			return m
		}
	}
}

func (p *tab) receive() (m message) {
	p.t.Helper()
	_ = p.replies.SetReadDeadline(time.Now().Add(30 * time.Second))
	text, err := p.reader.ReadBytes(0)
	if err == nil {
		err = json.Unmarshal(text[:len(text)-1], &m)
	}
	switch {
	case err != nil:
		p.t.Fatalf("reading from chromium: %v", err)
	case m.SessionID != p.session:
	case m.Method == "Page.loadEventFired":
		p.loaded = true
	case m.Method == "Runtime.exceptionThrown", m.Method == "Log.entryAdded" && strings.Contains(string(m.Params), `"source":"security"`):
		p.t.Errorf("%s", m.Params)
	}
	return m
}

// run gives an expression's value as JSON. In it, $ finds an element by selector.
func (p *tab) run(expression string) json.RawMessage {
	p.t.Helper()
	quoted := must(json.Marshal("($ => " + expression + ")(selector => document.querySelector(selector))"))
	return p.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"awaitPromise":true,"returnByValue":true}`, quoted)).Result.Result.Value
}

// await returns on the first frame in which a condition holds.
func (p *tab) await(condition string) {
	p.t.Helper()
	if got := p.run(`new Promise(end => {
		setTimeout(() => end(document.body.innerText), 12000);
		const check = () => (` + condition + `) ? end(true) : requestAnimationFrame(check);
		check();
	})`); string(got) != "true" {
		p.t.Fatalf("it never held that %s. The page says %s", condition, got)
	}
}

// see waits until an element is visible and has some text.
func (p *tab) see(selector, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`$(%q)?.checkVisibility() && $(%[1]q).textContent.includes(%q)`, selector, text))
}

// placeIn scrolls to an element, and gives the x and y at shares of its width and height.
func (p *tab) placeIn(selector string, across, down float64) string {
	p.t.Helper()
	return strings.Trim(string(p.run(fmt.Sprintf(`{
		$(%q).scrollIntoView({block: 'nearest'});
		const box = $(%[1]q).getBoundingClientRect();
		return {x: box.x + %g * box.width, y: box.y + %g * box.height};
	}`, selector, across, down))), "{}")
}

// point moves the mouse there.
func (p *tab) point(selector string, across, down float64) (place string) {
	p.t.Helper()
	place = p.placeIn(selector, across, down)
	p.call("Input.dispatchMouseEvent", `{"type":"mouseMoved",`+place+`}`)
	return place
}

func (p *tab) click(selector string) { p.t.Helper(); p.clickAt(selector, 0.5, 0.5) }

func (p *tab) clickAt(selector string, across, down float64) {
	p.t.Helper()
	place := p.point(selector, across, down)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,"button":"left","clickCount":1,%s}`, kind, place))
	}
}

// tap touches an element with a finger, at shares of its width and height.
func (p *tab) tap(selector string, across, down float64) {
	p.t.Helper()
	p.call("Emulation.setTouchEmulationEnabled", `{"enabled":true}`)
	p.call("Input.dispatchTouchEvent", `{"type":"touchStart","touchPoints":[{`+p.placeIn(selector, across, down)+`}]}`)
	p.call("Input.dispatchTouchEvent", `{"type":"touchEnd","touchPoints":[]}`)
}

// drag pulls an element's middle to the right by some pixels.
func (p *tab) drag(selector string, pixels float64) {
	p.t.Helper()
	var from struct{ X, Y float64 }
	if err := json.Unmarshal([]byte("{"+p.point(selector, 0.5, 0.5)+"}"), &from); err != nil {
		p.t.Fatal(err)
	}
	for i, kind := range []string{"mousePressed", "mouseMoved", "mouseReleased"} {
		p.call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,"button":"left","buttons":1,"clickCount":1,"x":%g,"y":%g}`, kind, from.X+pixels*float64(min(i, 1)), from.Y))
	}
}

func (p *tab) press(selector, key string) {
	p.t.Helper()
	p.run(fmt.Sprintf(`$(%q).focus()`, selector))
	code := map[string]int{"Enter": 13, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}[key]
	text := map[string]string{"Enter": "\r"}[key]
	for _, kind := range []string{"keyDown", "keyUp"} {
		p.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":%q,"windowsVirtualKeyCode":%d,"text":%q}`, kind, key, code, text))
	}
}

func (p *tab) search(text string) {
	p.t.Helper()
	p.run(`$('#search').select()`)
	p.call("Input.insertText", fmt.Sprintf(`{"text":%q}`, text))
}

func (p *tab) resize(width, height int) {
	p.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":%d,"deviceScaleFactor":1,"mobile":false}`, width, height))
}

func (p *tab) darken() {
	p.call("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":"dark"}]}`)
}
