package chromium

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

// A Message is a reply or an event, with the fields that the tests read.
type Message struct {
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

// A Tab fails its test on any uncaught exception or breach of the page's policy.
type Tab struct {
	T testing.TB
	// OnEvent, if set, is given the tab's other events.
	OnEvent         func(Message)
	browser         *Browser
	target, session string
	loaded          bool
}

// NewTab opens a blank tab in the browser's own profile or, for a stranger, in an empty one.
func (b *Browser) NewTab(t testing.TB, stranger bool) *Tab {
	p := &Tab{T: t, browser: b}
	profile := ""
	if stranger {
		profile = fmt.Sprintf(`,"browserContextId":%q`, p.Call("Target.createBrowserContext", "{}").Result.BrowserContextID)
	}
	p.target = p.Call("Target.createTarget", `{"url":"about:blank"`+profile+`}`).Result.TargetID
	p.session = p.Call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, p.target)).Result.SessionID
	t.Cleanup(p.Close)
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		p.Call(domain+".enable", "{}")
	}
	return p
}

// Visit returns once the page has loaded.
func (p *Tab) Visit(url string) { p.load("Page.navigate", fmt.Sprintf(`{"url":%q}`, url)) }

// Reload returns once the page has loaded again.
func (p *Tab) Reload() { p.load("Page.reload", "{}") }

func (p *Tab) load(method, params string) { p.Navigate(func() { p.Call(method, params) }) }

// Navigate returns once the page that an action leads to has loaded.
func (p *Tab) Navigate(act func()) {
	p.loaded = false
	act()
	for !p.loaded {
		p.receive()
	}
}

// Close closes the tab, which otherwise lasts until the test ends.
func (p *Tab) Close() {
	if p.session != "" {
		p.session = ""
		p.Call("Target.closeTarget", fmt.Sprintf(`{"targetId":%q}`, p.target))
	}
}

// Call sends a command of the protocol, with its parameters in JSON, and waits for the reply.
func (p *Tab) Call(method, params string) Message {
	p.T.Helper()
	p.browser.lastID++
	_, err := fmt.Fprintf(p.browser.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", p.browser.lastID, p.session, method, params)
	check(p.T, err)
	for {
		if m := p.receive(); m.ID == p.browser.lastID {
			if m.Error != nil || m.Result.ExceptionDetails != nil {
				p.T.Fatalf("%s: %s%s", method, m.Error, m.Result.ExceptionDetails)
			}
			return m
		}
	}
}

func (p *Tab) receive() (m Message) {
	p.T.Helper()
	_ = p.browser.replies.SetReadDeadline(time.Now().Add(time.Minute))
	text, err := p.browser.reader.ReadBytes(0)
	check(p.T, err)
	check(p.T, json.Unmarshal(text[:len(text)-1], &m))
	switch {
	case m.SessionID != p.session:
	case m.Method == "Page.loadEventFired":
		p.loaded = true
	case m.Method == "Runtime.exceptionThrown", m.Method == "Log.entryAdded" && strings.Contains(string(m.Params), `"source":"security"`):
		p.T.Errorf("%s", m.Params)
	case m.Method != "" && p.OnEvent != nil:
		p.OnEvent(m)
	}
	return m
}

func (p *Tab) evaluate(expression string, byValue bool) Message {
	p.T.Helper()
	quoted, err := json.Marshal("($ => " + expression + ")(selector => document.querySelector(selector))")
	check(p.T, err)
	return p.Call("Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"awaitPromise":true,"returnByValue":%t}`, quoted, byValue))
}

// Run gives an expression's value as JSON. In it, $ finds an element by selector.
func (p *Tab) Run(expression string) string {
	p.T.Helper()
	return string(p.evaluate(expression, true).Result.Result.Value)
}

// Await returns once a condition holds. It looks on a timer, since to ask for frames has the browser draw them all.
func (p *Tab) Await(condition string) {
	p.T.Helper()
	got := p.Run(`new Promise(end => {
		setTimeout(() => end(document.body.innerText), 25000);
		const check = () => (` + condition + `) ? end(true) : setTimeout(check, 20);
		check();
	})`)
	if got != "true" {
		p.T.Fatalf("it never held that %s. The page says %s", condition, got)
	}
}

// See waits until an element is visible and has some text.
func (p *Tab) See(selector, text string) {
	p.T.Helper()
	p.Await(fmt.Sprintf(`$(%q)?.checkVisibility() && $(%[1]q).textContent.replaceAll('\u00a0', ' ').includes(%q)`, selector, text))
}
