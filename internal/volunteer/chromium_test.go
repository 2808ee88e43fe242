package volunteer_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/chromium"
	"github.com/soothsum/soothsum/internal/volunteer"
	"github.com/soothsum/soothsum/wire"
)

var screenshots = flag.String("screenshots", "", "a `folder` to save pictures of the page in")

type browser struct{ *chromium.Browser }

// startBrowser trusts the certificates that have this key in their chain.
func startBrowser(t testing.TB, trusted string) *browser {
	return &browser{chromium.Start(t, "--ignore-certificate-errors-spki-list="+trusted)}
}

// A tab is a phone's. Anything that it writes to the console fails its test.
type tab struct {
	*chromium.Tab
	// requests has the HTTP requests that it has made, and frames all that it has sent on WebSockets.
	requests []request
	frames   []byte
}

type request struct{ Method, URL, PostData string }

// open opens a link in the browser's own profile or, for a stranger, in an empty one.
func (b *browser) open(t testing.TB, link string, stranger bool) *tab {
	p := &tab{Tab: b.NewTab(t, stranger)}
	p.OnEvent = p.record
	p.Call("Network.enable", "{}")
	p.Call("Emulation.setDeviceMetricsOverride", `{"width":390,"height":844,"deviceScaleFactor":1,"mobile":true}`)
	p.Call("Emulation.setTimezoneOverride", `{"timezoneId":"UTC"}`)
	p.Call("Emulation.setLocaleOverride", `{"locale":"en-GB"}`)
	p.Visit(link)
	return p
}

func (p *tab) record(event chromium.Message) {
	var sent struct {
		Request  request
		Response struct{ PayloadData []byte }
	}
	switch event.Method {
	case "Network.requestWillBeSent":
		check(json.Unmarshal(event.Params, &sent))
		p.requests = append(p.requests, sent.Request)
	case "Network.webSocketFrameSent":
		check(json.Unmarshal(event.Params, &sent))
		p.frames = append(p.frames, sent.Response.PayloadData...)
	case "Runtime.consoleAPICalled":
		p.T.Errorf("%s", event.Params)
	}
}

// hear is See, for text that a screen reader must announce.
func (p *tab) hear(selector, text string) {
	p.T.Helper()
	p.See(selector, text)
	if p.Run(fmt.Sprintf(`!!$(%q).closest('[role=status], [role=alert]')`, selector)) != "true" {
		p.T.Errorf("%s is in no live region", selector)
	}
}

// tabTo reaches an element with the Tab key alone.
func (p *tab) tabTo(selector string) {
	p.T.Helper()
	for presses := 0; p.Run(fmt.Sprintf(`document.activeElement.matches(%q)`, selector)) != "true"; presses++ {
		if presses == 100 {
			p.T.Fatalf("the Tab key never reaches %s", selector)
		}
		p.Press("Tab")
	}
}

func (p *tab) activate(selector string) { p.T.Helper(); p.tabTo(selector); p.Press("Enter") }

func (p *tab) typeIn(selector, text string) {
	p.T.Helper()
	p.tabTo(selector)
	p.Type(text)
}

func (p *tab) pick(name, content string) {
	p.T.Helper()
	path := filepath.Join(p.T.TempDir(), name)
	check(os.WriteFile(path, []byte(content), 0o600))
	p.tabTo("#files")
	p.ChooseFile("#files", path)
}

// notForVolunteers finds a flag, a key of the task file, a coordinate, or a word of the program's own.
var notForVolunteers = regexp.MustCompile(`--[a-z]|[a-z]_[a-z]|\b(48|11)\.\d{3,}, |\b(epsilon|mpc|cloud|trustee|peer|undefined|null|NaN)\b`)

// set picks from a list, or fills a field and leaves it.
func (p *tab) set(selector, value string) {
	p.T.Helper()
	p.Await(fmt.Sprintf(`$(%q)`, selector))
	p.Run(fmt.Sprintf(`($(%q).value = %q, $(%[1]q).dispatchEvent(new Event('change')))`, selector, value))
}

// seeValues waits for text in the folded part that lists what the servers get.
func (p *tab) seeValues(selector, text string) {
	p.T.Helper()
	p.Run(`$('#check').open = true`)
	p.See(selector, text)
}

// lookUntil has the page look again and again, and not twice a minute, until a condition holds.
func (p *tab) lookUntil(condition string) {
	p.T.Helper()
	p.Run(`window.looking = setInterval(() => dispatchEvent(new Event('online')), 300)`)
	p.Await(condition)
	p.Run(`clearInterval(looking)`)
}

// awaitLook returns once the look that the page takes as it opens is over. It holds the storage's lock meanwhile.
func (p *tab) awaitLook(link string) {
	p.T.Helper()
	p.Await(`$('#loading').hidden`)
	p.Run(fmt.Sprintf(`navigator.locks.request(%q, () => true)`, must(wire.ParseInvites(link)).Folders()[0]))
}

// seeFate waits until so many readings are listed with a fate.
func (p *tab) seeFate(fate volunteer.Fate, count string) {
	p.T.Helper()
	p.See(fmt.Sprintf("#fates li:has(.%s) b", fate), count)
}

// inspect checks that the page fits the phone and speaks plainly, and that a screen reader has a name for each control.
func (p *tab) inspect(name string) {
	p.T.Helper()
	if width := p.Run(`Math.max(innerWidth, document.documentElement.scrollWidth)`); width != "390" {
		p.T.Errorf("%s: the page is %s px wide", name, width)
	}
	if jargon := notForVolunteers.FindString(p.Run(`document.body.innerText`)); jargon != "" {
		p.T.Errorf("%s: the page says %q", name, jargon)
	}
	for _, node := range p.Call("Accessibility.getFullAXTree", "{}").Result.Nodes {
		controls := " button textbox searchbox spinbutton combobox radio progressbar table DateTime DisclosureTriangle "
		if !node.Ignored && strings.Contains(controls, " "+node.Role.Value+" ") && strings.TrimSpace(node.Name.Value) == "" {
			p.T.Errorf("%s: a %s has no name", name, node.Role.Value)
		}
	}
	if *screenshots != "" {
		screen := p.Call("Page.captureScreenshot", `{}`).Result.Data
		check(os.WriteFile(filepath.Join(*screenshots, name+"-screen.png"), screen, 0o644))
		whole := p.Call("Page.captureScreenshot", `{"captureBeyondViewport":true}`).Result.Data
		check(os.WriteFile(filepath.Join(*screenshots, name+".png"), whole, 0o644))
	}
}
