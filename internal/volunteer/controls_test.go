package volunteer

import (
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

var streets = &task.Task{Listing: task.Listing{Objects: []string{"a"}}, Measure: task.Measure{Range: []float64{0, 9}}}

func read(content string, format task.Format) (Part, []Control) {
	g := gathered{parts: []Part{{path: "mine.csv", content: []byte(content), format: format}}}
	g.readFiles(streets, nil)
	p := g.parts[0]
	controls := controlsOf(streets, format, readings.Headers(streets, p.feed()), p.fault)
	return p, slices.DeleteFunc(controls, func(c Control) bool { return !c.IsNeeded })
}

func TestAFaultComesWithTheControlThatMendsIt(t *testing.T) {
	for content, answer := range map[string]string{
		"object,P1,P2\na,7,1\n":           "P2",
		"object;value\na;1,500\n":         "comma",
		"where,value\na,1\n":              "where",
		`[{"object":"a","pm":{"now":3}}]`: "pm.now",
	} {
		var format task.Format
		part, needed := read(content, format)
		if len(needed) != 1 || !strings.Contains(part.Fault, "“"+needed[0].Label+"”") {
			t.Fatalf("%q: the fault %q comes with %+v", content, part.Fault, needed)
		}
		control := needed[0]
		if !slices.ContainsFunc(control.Choices, func(c Choice) bool { return c.Value == answer }) {
			t.Errorf("%q: the choices are %v", content, control.Choices)
		}
		control.Value = answer
		control.applyTo(&format)
		if part, _ := read(content, format); part.Used != 1 {
			t.Errorf("%q: after %q, the fault is %q", content, answer, part.Fault)
		}
	}
}

func TestAFaultThatNoSettingMendsComesWithNoControl(t *testing.T) {
	part, needed := read("object,value,Value\na,1,2\n", task.Format{})
	if !strings.Contains(part.Fault, "rename one") || len(needed) > 0 {
		t.Errorf("the fault %q comes with %+v", part.Fault, needed)
	}
}
