package volunteer_test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var screenshots = flag.String("screenshots", "", "a `folder` to save pictures of the page in")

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
		TargetID, SessionID, BrowserContextID string
		Data                                  []byte
		Result                                struct {
			Value    json.RawMessage
			ObjectID string
		}
		ExceptionDetails json.RawMessage
		Nodes            []struct {
			Ignored    bool
			Role, Name struct{ Value string }
		}
	}
}

// startBrowser trusts the certificates that have this key in their chain, and finds only names under .test.
func startBrowser(t *testing.T, trusted string) *browser {
	// Its helper processes may still write here for a moment, which t.TempDir takes for a failure.
	profile := must(os.MkdirTemp("", "soothsum-chromium")) //nolint:usetesting // see above
	command := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--no-proxy-server",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--ignore-certificate-errors-spki-list="+trusted, "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	input, commands, err := os.Pipe()
	check(err)
	replies, output, err := os.Pipe()
	check(err)
	defer input.Close()
	defer output.Close()
	command.ExtraFiles = []*os.File{input, output}
	check(command.Start())
	t.Cleanup(func() {
		commands.Close() // which makes it quit
		defer time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait()
		replies.Close()
		os.RemoveAll(profile)
	})
	return &browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

// A tab is a phone's. It fails its test on any uncaught exception or breach of the page's policy.
type tab struct {
	*browser
	t               *testing.T
	target, session string
	loaded          bool
	// requests has the HTTP requests that it has made, and frames all that it has sent on WebSockets.
	requests []request
	frames   []byte
}

type request struct{ Method, URL, PostData string }

// open opens a link in the browser's own profile or, for a stranger, in an empty one.
func (b *browser) open(t *testing.T, link string, stranger bool) *tab {
	p := &tab{browser: b, t: t}
	profile := ""
	if stranger {
		profile = fmt.Sprintf(`,"browserContextId":%q`, p.call("Target.createBrowserContext", "{}").Result.BrowserContextID)
	}
	p.target = p.call("Target.createTarget", `{"url":"about:blank"`+profile+`}`).Result.TargetID
	p.session = p.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, p.target)).Result.SessionID
	t.Cleanup(p.close)
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		p.call(domain+".enable", "{}")
	}
	p.call("Emulation.setDeviceMetricsOverride", `{"width":390,"height":844,"deviceScaleFactor":1,"mobile":true}`)
	p.call("Emulation.setTimezoneOverride", `{"timezoneId":"UTC"}`)
	p.call("Emulation.setLocaleOverride", `{"locale":"en-GB"}`)
	p.load("Page.navigate", fmt.Sprintf(`{"url":%q}`, link))
	return p
}

func (p *tab) load(method, params string) {
	p.loaded = false
	for p.call(method, params); !p.loaded; {
		p.receive()
	}
}

func (p *tab) reload() { p.load("Page.reload", "{}") }

func (p *tab) close() {
	if p.session != "" {
		p.session = ""
		p.call("Target.closeTarget", fmt.Sprintf(`{"targetId":%q}`, p.target))
	}
}

func (p *tab) call(method, params string) message {
	p.t.Helper()
	p.lastID++
	must(fmt.Fprintf(p.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", p.lastID, p.session, method, params))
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
	_ = p.replies.SetReadDeadline(time.Now().Add(time.Minute))
	text, err := p.reader.ReadBytes(0)
	if err == nil {
		err = json.Unmarshal(text[:len(text)-1], &m)
	}
	var sent struct {
		Request  request
		Response struct{ PayloadData []byte }
	}
	switch {
	case err != nil:
		p.t.Fatalf("reading from chromium: %v", err)
	case m.SessionID != p.session:
	case m.Method == "Page.loadEventFired":
		p.loaded = true
	case m.Method == "Network.requestWillBeSent":
		check(json.Unmarshal(m.Params, &sent))
		p.requests = append(p.requests, sent.Request)
	case m.Method == "Network.webSocketFrameSent":
		check(json.Unmarshal(m.Params, &sent))
		p.frames = append(p.frames, sent.Response.PayloadData...)
	case m.Method == "Runtime.exceptionThrown", m.Method == "Runtime.consoleAPICalled", m.Method == "Log.entryAdded" && strings.Contains(string(m.Params), `"source":"security"`):
		p.t.Errorf("%s", m.Params)
	}
	return m
}

func (p *tab) evaluate(expression string, byValue bool) message {
	p.t.Helper()
	quoted := must(json.Marshal("($ => " + expression + ")(selector => document.querySelector(selector))"))
	return p.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"awaitPromise":true,"returnByValue":%t}`, quoted, byValue))
}

// run gives an expression's value as JSON. In it, $ finds an element by selector.
func (p *tab) run(expression string) string {
	p.t.Helper()
	return string(p.evaluate(expression, true).Result.Result.Value)
}

// await returns on the first frame in which a condition holds.
func (p *tab) await(condition string) {
	p.t.Helper()
	if got := p.run(`new Promise(end => {
		setTimeout(() => end(document.body.innerText), 25000);
		const check = () => (` + condition + `) ? end(true) : requestAnimationFrame(check);
		check();
	})`); got != "true" {
		p.t.Fatalf("it never held that %s. The page says %s", condition, got)
	}
}

// see waits until an element is visible and has some text.
func (p *tab) see(selector, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`$(%q)?.checkVisibility() && $(%[1]q).textContent.replaceAll('\u00a0', ' ').includes(%q)`, selector, text))
}

// hear is see, for text that a screen reader must announce.
func (p *tab) hear(selector, text string) {
	p.t.Helper()
	p.see(selector, text)
	if p.run(fmt.Sprintf(`!!$(%q).closest('[role=status], [role=alert]')`, selector)) != "true" {
		p.t.Errorf("%s is in no live region", selector)
	}
}

func (p *tab) press(key string) {
	p.t.Helper()
	code, text := map[string]int{"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowRight": 39}[key], map[string]string{"Enter": "\r"}[key]
	for _, kind := range []string{"keyDown", "keyUp"} {
		p.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":%q,"windowsVirtualKeyCode":%d,"text":%q}`, kind, key, code, text))
	}
}

// tabTo reaches an element with the Tab key alone.
func (p *tab) tabTo(selector string) {
	p.t.Helper()
	for presses := 0; p.run(fmt.Sprintf(`document.activeElement.matches(%q)`, selector)) != "true"; presses++ {
		if presses == 100 {
			p.t.Fatalf("the Tab key never reaches %s", selector)
		}
		p.press("Tab")
	}
}

func (p *tab) activate(selector string) { p.t.Helper(); p.tabTo(selector); p.press("Enter") }

func (p *tab) typeIn(selector, text string) {
	p.t.Helper()
	p.tabTo(selector)
	p.call("Input.insertText", fmt.Sprintf(`{"text":%q}`, text))
}

func (p *tab) pick(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), name)
	check(os.WriteFile(path, []byte(content), 0o600))
	p.tabTo("#files")
	p.call("DOM.setFileInputFiles", fmt.Sprintf(`{"objectId":%q,"files":[%q]}`, p.evaluate("$('#files')", false).Result.Result.ObjectID, path))
}

// inspect checks that the page fits the phone, and that a screen reader has a name for each control.
func (p *tab) inspect(name string) {
	p.t.Helper()
	if width := p.run(`Math.max(innerWidth, document.documentElement.scrollWidth)`); width != "390" {
		p.t.Errorf("%s: the page is %s px wide", name, width)
	}
	for _, node := range p.call("Accessibility.getFullAXTree", "{}").Result.Nodes {
		controls := " button textbox searchbox spinbutton combobox radio progressbar table DateTime DisclosureTriangle "
		if !node.Ignored && strings.Contains(controls, " "+node.Role.Value+" ") && strings.TrimSpace(node.Name.Value) == "" {
			p.t.Errorf("%s: a %s has no name", name, node.Role.Value)
		}
	}
	if *screenshots != "" {
		check(os.WriteFile(filepath.Join(*screenshots, name+".png"), p.call("Page.captureScreenshot", `{"captureBeyondViewport":true}`).Result.Data, 0o644))
	}
}
