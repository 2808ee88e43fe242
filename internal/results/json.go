package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// A cursor reads JSON that has exactly the keys that [Sheet.Encode] writes, in their order, with any white space.
// General parsers differ on repeated keys and on their case, so a file with those could verify and still mislead.
type cursor struct {
	text string
	at   int
	// failed stops it where it is.
	failed bool
}

func decodeJSON[L Line](text string, features bool) (sheet Sheet[L], err error) {
	c, lines := &cursor{text: text}, make([]L, 0, strings.Count(text, `"object"`))
	c.need("{", `"task"`, ":")
	if sheet.Task = c.quoted(); sheet.Task == "" {
		return sheet, errors.New("its task has no name")
	}
	if features {
		c.need(",", `"type"`, ":", `"FeatureCollection"`, ",", `"features"`, ":", "[")
	} else {
		c.need(",", `"truths"`, ":", "[")
	}
	for !c.failed && !c.take("]") {
		if len(lines) > 0 {
			c.need(",")
		}
		var l line
		if features {
			c.need("{", `"type"`, ":", `"Feature"`, ",", `"geometry"`, ":")
			l.Cell = c.geometry()
			c.need(",", `"properties"`, ":")
		}
		if c.properties(&l, &sheet.Columns); features {
			c.require(l.Cell.IsZero() == (l.Lat == ""))
			c.need("}")
		}
		lines = append(lines, L(l))
	}
	c.need("}")
	if c.skipSpace(); c.failed || c.at < len(text) {
		return sheet, fmt.Errorf("line %d: its keys or shapes have been changed", 1+strings.Count(text[:c.at], "\n"))
	}
	sheet.Lines = slices.Values(lines)
	return sheet, nil
}

// properties reads one line. The first says which columns all have.
func (c *cursor) properties(l *line, columns *[]string) {
	first, opening := *columns == nil, "{"
	wanted := *columns
	if first {
		wanted = everyColumn
	}
	for _, column := range wanted {
		before := c.at
		if !c.take(opening) || !c.take(`"`) || !c.follows(column) || !c.follows(`"`) || !c.take(":") {
			c.at = before
			c.require(first)
			continue
		}
		if opening = ","; first {
			*columns = append(*columns, column)
		}
		var cell string
		switch _, number := l.cell(column); {
		case c.take("null"):
		case !number || column == "value" && strings.HasPrefix(c.text[c.at:], `"`):
			cell = c.quoted()
			l.IsLabel = l.IsLabel || column == "value"
		default:
			cell = c.number()
		}
		c.require(l.set(column, cell) == nil)
	}
	c.require(opening == ",")
	c.need("}")
}

// geometry is null, or a rectangle that runs anticlockwise from its south-west corner.
func (c *cursor) geometry() orb.Bound {
	if c.take("null") {
		return orb.Bound{}
	}
	c.need("{", `"type"`, ":", `"Polygon"`, ",", `"coordinates"`, ":", "[", "[")
	var ring [5][2]string
	for i := range ring {
		if i > 0 {
			c.need(",")
		}
		c.need("[")
		ring[i][0] = c.number()
		c.need(",")
		ring[i][1] = c.number()
		c.need("]")
	}
	c.need("]", "]", "}")
	west, south, east, north := ring[0][0], ring[0][1], ring[2][0], ring[2][1]
	degrees := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		c.require(err == nil)
		return value
	}
	cell := orb.Bound{Min: orb.Point{degrees(west), degrees(south)}, Max: orb.Point{degrees(east), degrees(north)}}
	c.require(ring == [5][2]string{{west, south}, {east, south}, {east, north}, {west, north}, {west, south}} && cell.Left() < cell.Right() && cell.Bottom() < cell.Top())
	return cell
}

func (c *cursor) require(holds bool) { c.failed = c.failed || !holds }

func (c *cursor) skipSpace() {
	for c.at < len(c.text) && c.text[c.at] <= ' ' && strings.IndexByte(" \t\r\n", c.text[c.at]) >= 0 {
		c.at++
	}
}

// follows passes a text, if that comes next.
func (c *cursor) follows(text string) bool {
	if c.failed || len(c.text)-c.at < len(text) || c.text[c.at] != text[0] || len(text) > 1 && c.text[c.at:c.at+len(text)] != text {
		return false
	}
	c.at += len(text)
	return true
}

// take is as follows, after any white space.
func (c *cursor) take(token string) bool {
	c.skipSpace()
	return c.follows(token)
}

func (c *cursor) need(tokens ...string) {
	for _, token := range tokens {
		c.require(c.take(token))
	}
}

// quoted reads a string, which is never empty: null stands for that.
func (c *cursor) quoted() (text string) {
	c.need(`"`)
	from, escaped := c.at, false
	for ; !c.failed && c.at < len(c.text) && c.text[c.at] != '"' && c.text[c.at] >= ' '; c.at++ {
		if c.text[c.at] == '\\' && c.at+1 < len(c.text) {
			escaped = true
			c.at++
		}
	}
	text = c.text[from:c.at]
	c.require(c.follows(`"`) && text != "")
	if escaped && !c.failed {
		var unescaped string
		c.require(json.Unmarshal([]byte(c.text[from-1:c.at]), &unescaped) == nil)
		return unescaped
	}
	return text
}

// number keeps its digits, which are what was signed.
func (c *cursor) number() string {
	c.skipSpace()
	from := c.at
	if c.follows("-"); !c.follows("0") {
		c.digits()
	}
	if c.follows(".") {
		c.digits()
	}
	if c.follows("e") { // an earlier release wrote an edge next to the equator so
		c.follows("-")
		c.digits()
	}
	return c.text[from:c.at]
}

func (c *cursor) digits() {
	from := c.at
	for c.at < len(c.text) && c.text[c.at]-'0' <= 9 {
		c.at++
	}
	c.require(c.at > from)
}
