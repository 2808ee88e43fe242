package main

import (
	"slices"
	"testing"

	"github.com/spf13/pflag"
)

func TestOnlyListsOfWordsAreSplitWithinALine(t *testing.T) {
	for _, c := range []struct {
		flag, variable, text string
		want                 []string
	}{
		{"summary", "SOOTHSUM_SUMMARY", "my maps/a, b.csv\r\nc.json", []string{"my maps/a, b.csv", "c.json"}},
		{"where", "SOOTHSUM_WHERE", "site=north gate\nqc=0", []string{"site=north gate", "qc=0"}},
		{"colours", "SOOTHSUM_COLOURS", "0,50", []string{"0,50"}},
		{"listen", "SOOTHSUM_LISTEN", "/a, /b /c\n/d", []string{"/a", "/b", "/c", "/d"}},
	} {
		t.Setenv(c.variable, c.text)
		flags := pflag.NewFlagSet("peer", pflag.ContinueOnError)
		got := flags.StringArray(c.flag, nil, "")
		if err := applyEnvironment(flags); err != nil || !slices.Equal(*got, c.want) {
			t.Errorf("%s gives %q, %v", c.variable, *got, err)
		}
	}
}
