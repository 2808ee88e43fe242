package page

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/chromium"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type browser struct{ *chromium.Browser }

func startBrowser(t testing.TB) *browser { return &browser{chromium.Start(t)} }

// A tab has a mouse and a finger.
type tab struct{ *chromium.Tab }

func (b *browser) open(t testing.TB, url string, width int) *tab {
	p := &tab{b.NewTab(t, false)}
	p.resize(width, 900)
	p.Visit(url)
	return p
}

// tap touches an element with a finger, at shares of its width and height.
func (p *tab) tap(selector string, across, down float64) {
	p.T.Helper()
	p.Call("Emulation.setTouchEmulationEnabled", `{"enabled":true}`)
	p.Call("Input.dispatchTouchEvent", `{"type":"touchStart","touchPoints":[{`+p.PlaceIn(selector, across, down)+`}]}`)
	p.Call("Input.dispatchTouchEvent", `{"type":"touchEnd","touchPoints":[]}`)
}

// swipe puts a finger for each distance near an element's middle, and moves it down by that many pixels.
func (p *tab) swipe(selector string, distances ...float64) {
	p.T.Helper()
	const steps = 4
	p.Call("Emulation.setTouchEmulationEnabled", `{"enabled":true,"maxTouchPoints":2}`)
	from := p.middleOf(selector)
	for step := range steps + 1 {
		var fingers []string
		for i, distance := range distances {
			fingers = append(fingers, fmt.Sprintf(`{"id":%d,"x":%g,"y":%g}`, i, from.X, from.Y+30*float64(i)+distance*float64(step)/steps))
		}
		kind := "touchMove"
		if step == 0 {
			kind = "touchStart"
		}
		p.Call("Input.dispatchTouchEvent", fmt.Sprintf(`{"type":%q,"touchPoints":[%s]}`, kind, strings.Join(fingers, ",")))
	}
	p.Call("Input.dispatchTouchEvent", `{"type":"touchEnd","touchPoints":[]}`)
}

func (p *tab) middleOf(selector string) (middle struct{ X, Y float64 }) {
	p.T.Helper()
	if err := json.Unmarshal([]byte("{"+p.PlaceIn(selector, 0.5, 0.5)+"}"), &middle); err != nil {
		p.T.Fatal(err)
	}
	return middle
}

// drag pulls an element's middle to the right by some pixels.
func (p *tab) drag(selector string, pixels float64) {
	p.T.Helper()
	from := p.middleOf(selector)
	for i, kind := range []string{"mousePressed", "mouseMoved", "mouseReleased"} {
		p.Call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,"button":"left","buttons":1,"clickCount":1,"x":%g,"y":%g}`, kind, from.X+pixels*float64(min(i, 1)), from.Y))
	}
}

func (p *tab) press(selector, key string) {
	p.T.Helper()
	p.Run(fmt.Sprintf(`$(%q).focus()`, selector))
	p.Press(key)
}

func (p *tab) search(text string) {
	p.T.Helper()
	p.Run(`$('#search').select()`)
	p.Type(text)
}

func (p *tab) resize(width, height int) {
	p.Call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":%d,"deviceScaleFactor":1,"mobile":false}`, width, height))
}

func (p *tab) darken() {
	p.Call("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":"dark"}]}`)
}
