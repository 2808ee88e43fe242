package chromium

import (
	"fmt"
	"strings"
)

// Press presses Tab, Enter or an arrow key, wherever the focus is.
func (p *Tab) Press(key string) {
	p.T.Helper()
	code := map[string]int{"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}[key]
	text := map[string]string{"Enter": "\r"}[key]
	for _, kind := range []string{"keyDown", "keyUp"} {
		p.Call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":%q,"windowsVirtualKeyCode":%d,"text":%q}`, kind, key, code, text))
	}
}

// Type enters text wherever the focus is.
func (p *Tab) Type(text string) {
	p.T.Helper()
	p.Call("Input.insertText", fmt.Sprintf(`{"text":%q}`, text))
}

// ChooseFile gives a file to an input, as its dialog would.
func (p *Tab) ChooseFile(selector, path string) {
	p.T.Helper()
	input := p.evaluate(fmt.Sprintf("$(%q)", selector), false).Result.Result.ObjectID
	p.Call("DOM.setFileInputFiles", fmt.Sprintf(`{"objectId":%q,"files":[%q]}`, input, path))
}

// PlaceIn scrolls to an element, and gives the x and y at shares of its width and height, as fields of a JSON object.
func (p *Tab) PlaceIn(selector string, across, down float64) string {
	p.T.Helper()
	return strings.Trim(p.Run(fmt.Sprintf(`{
		$(%q).scrollIntoView({block: 'nearest'});
		const box = $(%[1]q).getBoundingClientRect();
		return {x: box.x + %g * box.width, y: box.y + %g * box.height};
	}`, selector, across, down)), "{}")
}

// Point moves the mouse there.
func (p *Tab) Point(selector string, across, down float64) (place string) {
	p.T.Helper()
	place = p.PlaceIn(selector, across, down)
	p.Call("Input.dispatchMouseEvent", `{"type":"mouseMoved",`+place+`}`)
	return place
}

// ClickAt clicks there. Nothing has the focus taken from it first.
func (p *Tab) ClickAt(selector string, across, down float64) {
	p.T.Helper()
	place := p.Point(selector, across, down)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.Call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,"button":"left","clickCount":1,%s}`, kind, place))
	}
}

// Click clicks an element's middle.
func (p *Tab) Click(selector string) {
	p.T.Helper()
	p.ClickAt(selector, 0.5, 0.5)
}

// StandAt lets pages see a position that is good to so many metres.
func (p *Tab) StandAt(lat, lon, metres float64) {
	p.T.Helper()
	p.Call("Browser.grantPermissions", `{"permissions":["geolocation"]}`)
	p.Call("Emulation.setGeolocationOverride", fmt.Sprintf(`{"latitude":%v,"longitude":%v,"accuracy":%v}`, lat, lon, metres))
}
