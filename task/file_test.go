package task

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/results"
)

const minimal = "name = \"air\"\nobjects = [\"a\", \"b\"]\nrange = [0, 500]\n"

func TestATaskHasPrivateDefaults(t *testing.T) {
	got, err := Load(write(t, "task.toml", "\ufeff"+strings.ReplaceAll(minimal, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	if got.Measured()[0].Method != "robust" || got.Exact || got.MinUsers != 5 || got.MinObservers != 3 || got.RoundWait(625_000) != 40*time.Second {
		t.Errorf("got %+v", got)
	}
}

func TestObjectsFromAFileBesideTheTask(t *testing.T) {
	objects := write(t, "objects.txt", " a \r\n\nb, c\n")
	path := filepath.Join(filepath.Dir(objects), "task.toml")
	err := os.WriteFile(path, []byte("name = \"air\"\nobjects_file = \"objects.txt\"\nrange = [0, 1]\n"), 0o600)
	got, loadErr := Load(path)
	if err != nil || loadErr != nil || !slices.Equal(got.Objects, []string{"a", "b, c"}) {
		t.Fatalf("got %+v, %v, %v", got, err, loadErr)
	}
	if err := os.WriteFile(objects, []byte("a\n\nb\na\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = Load(path)
	wantError(t, err, `objects.txt:4: "a" is listed twice`)
}

func TestBadTasksNameTheLine(t *testing.T) {
	for content, want := range map[string]string{
		minimal + "min_user = 9":                                                 `task.toml:4: a task has no field "min_user"`,
		minimal + "method = crh":                                                 "task.toml:4: ",
		minimal + `method = "mean"`:                                              `task.toml:4: method: "mean" is not one of clipped, crh, robust`,
		minimal + `min_users = "five"`:                                           "task.toml:4: this is the wrong type of value for min_users",
		minimal + "min_users = 1":                                                "task.toml:4: min_users: must be from 2",
		minimal + "expected_users = 4":                                           "task.toml:4: expected_users: must be from min_users (5)",
		minimal + `join_deadline = "soon"`:                                       `task.toml:4: "soon" is not a length of time`,
		minimal + "round_deadline = 30":                                          `task.toml:4: "30" is not a length of time`,
		minimal + `start = "random"`:                                             "task.toml:4: start: only method",
		minimal + `kind = "colour"`:                                              "task.toml:4: kind:",
		minimal + `kind = "label"`:                                               "task.toml: labels: list from 2",
		minimal + `labels = ["x", "y"]`:                                          "task.toml:3: range: is for numbers",
		minimal + "[[quantity]]\nname = 'x'":                                     "task.toml:4: quantity: kind, unit, range, scale, labels, ordered, spellings and bands belong in each",
		minimal + area:                                                           "task.toml:2: objects: a task with a [map]",
		minimal + hours + "min_users = 9":                                        "task.toml:8: a task has no field \"time.min_users\": if it is meant for the whole task, move it above [time]",
		minimal + hours + "timezone = 'Mars'":                                    `task.toml:8: timezone: "Mars" is not a time zone`,
		minimal + strings.Replace(hours, "T10", "T07", 1):                        "task.toml:6: end: must be after the start",
		minimal + strings.Replace(hours, "1h", "1ms", 1):                         "task.toml:7: bucket: there would be more than the limit",
		"name = 'x'\nrange = [0, 1]\n" + strings.Replace(area, "48.12", "48", 1): "task.toml:4: south:",
		"name = 'x'\nrange = [0, 1]\n[map]\nnorth = 80\neast = 170\ncell = 5":    "more than the limit of 2000000",
		"name = 'x'\nobjects = ['a']\n[[quantity]]\nname = 'p'\nrange = [0, 1]\n[[quantity]]\nname = 'q'\nrange = [1, 0]": "task.toml:8: range:",
		minimal + `objects_file = "x"`:                  "task.toml:4: objects_file: give either",
		strings.Replace(minimal, "0, 500", "5, 5", 1):   "task.toml:3: range: give the lowest",
		strings.Replace(minimal, "0, 500", "0, inf", 1): "task.toml:3: range: give the lowest",
		strings.Replace(minimal, `"b"`, `"a"`, 1):       `task.toml:2: objects: object 2: "a" is listed twice`,
		"name = \"air\"\nobjects = [\"a\"]":             "task.toml: range:",
		"objects = [\"a\"]":                             "task.toml: name: is missing",
	} {
		_, err := Load(write(t, "task.toml", content))
		wantError(t, err, want)
	}
}

func TestTheResultFile(t *testing.T) {
	result := &Result{
		Task:      &Task{Listing: Listing{Objects: []string{"=1+1", "a, b", "-5", "thin"}}, Measure: Measure{Range: []float64{-100, 100}}},
		Truths:    []Truth{{Value: 12.50000001, Uncertainty: 0.25, Spread: 0.5, Observers: 3}, {Value: -1e-9, Observers: 4}, {Value: 100, Uncertainty: 1, Observers: 5}, {Observers: 1, Status: StatusWithheld}},
		Converged: true,
	}
	const want = "object,value,uncertainty,observers,status,spread\n'=1+1,12.5,0.25,3,ok,0.5\n\"a, b\",0,,4,ok,\n-5,100,1,5,ok,\nthin,,,1,withheld,\n"
	path := write(t, "truths.csv", "the last result")
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := errors.Join(results.CheckOutput(path), result.Write(path, PublicFile)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("got\n%s", got)
	}
	// A file that is replaced, not rewritten, is whole to whoever has it open.
	if old, _ := io.ReadAll(reader); string(old) != "the last result" {
		t.Errorf("a reader of the old file saw %q", old)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestDeadlinesFromSecondsToDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "2d": 48 * time.Hour, "1.5d": 36 * time.Hour, "1d12h30m": 36*time.Hour + 30*time.Minute, "d": 0, "-1d": 0, "-1d48h": 0, "": 0, "99999d": 0} {
		var got Duration
		if err := got.Set(text); (err == nil) != (want > 0) || err == nil && got.Duration != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
