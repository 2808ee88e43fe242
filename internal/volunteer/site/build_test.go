//go:build !withpage

package site

import (
	"bytes"
	"maps"
	"testing"
)

// Or else each restart of an authority would have every volunteer download the program again.
func TestEachBuildGivesTheSameFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the page twice")
	}
	var builds [2]Files
	for i := range builds {
		var err error
		if builds[i], err = build(t.Context(), func() {}); err != nil {
			t.Fatal(err)
		}
	}
	if len(builds[0]["user.wasm.gz"]) == 0 || !maps.EqualFunc(builds[0], builds[1], bytes.Equal) {
		t.Error("two builds differ, or have no program")
	}
}
