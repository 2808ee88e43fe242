package firefox

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"
)

// A Tab has a phone's size, a mouse and a keyboard.
type Tab struct {
	t       testing.TB
	browser *Browser
	context string
}

// Open visits an address in a new tab, which lasts until the test ends.
func (b *Browser) Open(t testing.TB, address string) *Tab {
	t.Helper()
	p := &Tab{t: t, browser: b, context: b.call(t, "browsingContext.create", fields{"type": "tab"}).Result.Context}
	t.Cleanup(func() { p.call("browsingContext.close", fields{}) })
	p.call("browsingContext.setViewport", fields{"viewport": fields{"width": 390, "height": 664}})
	p.call("browsingContext.navigate", fields{"url": address, "wait": "complete"})
	return p
}

func (p *Tab) call(method string, params fields) message {
	p.t.Helper()
	params["context"] = p.context
	return p.browser.call(p.t, method, params)
}

// Reload returns once the page has loaded again.
func (p *Tab) Reload() { p.call("browsingContext.reload", fields{"wait": "complete"}) }

// SetOffline cuts the tab off from the network, or connects it again.
func (p *Tab) SetOffline(offline bool) {
	var conditions fields
	if offline {
		conditions = fields{"type": "offline"}
	}
	p.browser.call(p.t, "emulation.setNetworkConditions", fields{"contexts": []string{p.context}, "networkConditions": conditions})
}

// Screenshot is a PNG of what the tab shows.
func (p *Tab) Screenshot() []byte {
	return p.call("browsingContext.captureScreenshot", fields{}).Result.Data
}

// StandAt lets the page have its position, and says what that is.
func (p *Tab) StandAt(lat, lon float64) {
	p.t.Helper()
	page, err := url.Parse(p.Text("location.href"))
	check(p.t, err)
	p.browser.call(p.t, "permissions.setPermission", fields{
		"descriptor": fields{"name": "geolocation"}, "state": "granted", "origin": page.Scheme + "://" + page.Host,
	})
	p.browser.call(p.t, "emulation.setGeolocationOverride", fields{
		"contexts": []string{p.context}, "coordinates": fields{"latitude": lat, "longitude": lon, "accuracy": 5},
	})
}

func (p *Tab) evaluate(expression string) remoteValue {
	p.t.Helper()
	return p.browser.call(p.t, "script.evaluate", fields{
		"expression": "($ => " + expression + ")(selector => document.querySelector(selector))",
		"target":     fields{"context": p.context}, "awaitPromise": true,
	}).Result.Result
}

// Text gives an expression's value, which must be a string. In it, $ finds an element by selector.
func (p *Tab) Text(expression string) (text string) {
	p.t.Helper()
	check(p.t, json.Unmarshal(p.evaluate(expression).Value, &text))
	return text
}

// Await returns on the first frame in which a condition holds.
func (p *Tab) Await(condition string) {
	p.t.Helper()
	instead := p.Text(`new Promise(end => {
		setTimeout(() => end('The page says: ' + document.body.innerText), 90000);
		const check = () => (` + condition + `) ? end('') : requestAnimationFrame(check);
		check();
	})`)
	if instead != "" {
		p.t.Fatalf("it never held that %s. %s", condition, instead)
	}
}

// See waits until an element is visible and has some text.
func (p *Tab) See(selector, text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf(`$(%q)?.checkVisibility() && $(%[1]q).textContent.replaceAll('\u00a0', ' ').includes(%q)`, selector, text))
}

// reach scrolls to an element, and refers to it.
func (p *Tab) reach(selector string) fields {
	p.t.Helper()
	p.See(selector, "")
	found := p.evaluate(fmt.Sprintf(`($(%q).scrollIntoView({block: 'center', behavior: 'instant'}), $(%[1]q))`, selector))
	return fields{"sharedId": found.SharedID}
}

func (p *Tab) perform(source string, actions ...fields) {
	p.t.Helper()
	p.call("input.performActions", fields{"actions": []fields{{"type": source, "id": source, "actions": actions}}})
}

// Click presses an element's middle.
func (p *Tab) Click(selector string) {
	p.t.Helper()
	p.perform("pointer",
		fields{"type": "pointerMove", "x": 0, "y": 0, "origin": fields{"type": "element", "element": p.reach(selector)}},
		fields{"type": "pointerDown", "button": 0}, fields{"type": "pointerUp", "button": 0})
}

// Scroll turns the wheel down over an element's middle.
func (p *Tab) Scroll(selector string, pixels int) {
	p.t.Helper()
	origin := fields{"type": "element", "element": p.reach(selector)}
	p.perform("wheel", fields{"type": "scroll", "x": 0, "y": 0, "deltaX": 0, "deltaY": pixels, "origin": origin})
}

// Type clicks on an element, and presses a key for each letter.
func (p *Tab) Type(selector, text string) {
	p.t.Helper()
	p.Click(selector)
	var presses []fields
	for _, key := range text {
		presses = append(presses, fields{"type": "keyDown", "value": string(key)}, fields{"type": "keyUp", "value": string(key)})
	}
	p.perform("key", presses...)
}

// ChooseFile gives a file to an input, as its dialog would.
func (p *Tab) ChooseFile(selector, path string) {
	p.t.Helper()
	input := fields{"sharedId": p.evaluate(fmt.Sprintf("$(%q)", selector)).SharedID}
	p.call("input.setFiles", fields{"element": input, "files": []string{path}})
}
