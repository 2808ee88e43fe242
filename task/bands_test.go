package task

import (
	"slices"
	"testing"
)

func TestALinesBandIsThatOfTheValueItShows(t *testing.T) {
	terms := load(t, minimal+"bands = [{ name = 'good', up_to = 15 }, { name = 'fair', up_to = 35 }, { name = 'poor' }]")
	if !slices.Contains(terms.ResultColumns(), "band") {
		t.Errorf("the columns are %v", terms.ResultColumns())
	}
	for value, want := range map[float64]string{0: "good", 15: "good", 15.00000001: "good", 15.01: "fair", 35: "fair", 500: "poor"} {
		if line := terms.Layout().line(0, Truth{Value: value, Observers: 3}); line.Band != want {
			t.Errorf("%s is %q, want %q", line.Value, line.Band, want)
		}
	}
	if line := terms.Layout().line(0, Truth{Status: StatusWithheld}); line.Band != "" {
		t.Errorf("a withheld object is %q", line.Band)
	}
}

func TestBadBandsAreRefused(t *testing.T) {
	const labels = "name = 'air'\nobjects = ['a']\nlabels = ['x', 'y']\n"
	for _, c := range []struct{ task, bands, want string }{
		{minimal, "", "list from 2 to 16"},
		{minimal, "{ name = 'a' }", "list from 2 to 16"},
		{minimal, "{ name = 'a' }, { name = 'b' }", "each but the last needs its highest number"},
		{minimal, "{ name = 'a', up_to = 1 }, { name = 'b', up_to = 2 }", "each but the last needs its highest number"},
		{minimal, "{ name = 'a', up_to = 1 }, { name = 'a' }", `band 2: "a" is listed twice`},
		{minimal, "{ up_to = 1 }, { name = 'b' }", "band 1: "},
		{minimal, "{ name = 'a', up_to = 2 }, { name = 'b', up_to = 2 }, { name = 'c' }", "list them from the lowest"},
		{minimal, "{ name = 'a', up_to = nan }, { name = 'b' }", "each up_to must be a number"},
		{labels, "{ name = 'a', up_to = 1 }, { name = 'b' }", "are for numbers"},
	} {
		_, err := Load(write(t, "task.toml", c.task+"bands = ["+c.bands+"]"))
		wantError(t, err, "task.toml:4: bands: "+c.want)
	}
}
