package task

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/soothsum/soothsum/truth"
)

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line that says %q", err, want)
	}
}

var streets = &Task{Name: "air", Objects: []string{"a", "Straße, b", "c"}, Range: []float64{-10, 100}}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "object,value\na,12.5\n\"Straße, b\",-3\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := []truth.Reading{{Object: 0, Value: 12.5}, {Object: 1, Value: -3}}
	for name, content := range map[string]string{
		"clean":           clean,
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"title":           "My \"walk\", March\n\n" + clean,
		"decimal commas":  "object;value\na;12,5\nStraße, b;-3\n",
		"tabs":            "note\tobject\tvalue\n\ta\t12.5\nx\tStraße, b\t-3",
		"case and spaces": " Value , OBJECT \n 12.5 , a \n\u22123, \"Straße, b\"\n",
		"empty rows":      "object,value,\n\na,12.5,\n,,\n\"Straße, b\",-3\n  \n",
		"missing values":  clean + "c,\nc,NA\nc,nan\n",
		"repeats":         "object,value\n\"Straße, b\",-3\na,10\na,12.5\na,15\n",
		"other spaces":    strings.Replace(clean, ", b", ",\u00a0 b", 1),
		"one user":        "user,object,value\nme,a,1.25e1\nme,\"Straße, b\",-3\n",
	} {
		table, err := ReadOwn(write(t, "mine.csv", content))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got, err := streets.Select(table); err != nil || !reflect.DeepEqual(got.Users[0].Readings, want) || got.LeftOut != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAccentsMatchHoweverTheyAreComposed(t *testing.T) {
	terms, err := Load(write(t, "task.toml", "name = 'air'\nobjects = ['Cafe\u0301', '\u00c9lm']\nrange = [0, 9]"))
	table, tableErr := ReadOwn(write(t, "mine.csv", "object,value\nCaf\u00e9,1\nE\u0301lm,2"))
	if err != nil || tableErr != nil {
		t.Fatal(err, tableErr)
	}
	if got, err := terms.Select(table); err != nil || len(got.Users[0].Readings) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadFilesNameTheLineAndNeverTheValue(t *testing.T) {
	for content, want := range map[string]string{
		"":                                     "mine.csv:1: there is no header",
		"a,77\n":                               "mine.csv:1: there is no header",
		"object,value\n":                       "no readings below the header",
		"object,value,Value\n":                 "mine.csv:1: two columns are named value",
		"title\nobject,value\n\na,77 ppm\n":    "mine.csv:4: the value is not a number",
		"object,value\na,inf\n":                "mine.csv:2: the value is not a number",
		"object,value\na,7_7\n":                "mine.csv:2: the value is not a number",
		"object,value\na,77,5\n":               "mine.csv:2: the row has 3 fields",
		"object,value\na,1\nb\n":               "mine.csv:3: the row has 1 of the header's 2 fields",
		"object,value\na,1\n\"b,77\n":          "mine.csv:3: extraneous or missing \"",
		"object,value\n,77\n":                  "mine.csv:2: the object's name is missing",
		"object,value\nStra\xdfe,77\n":         "mine.csv:2: the object's name is not UTF-8",
		"object,value\na,5\nb,\"77,000\"\n":    "mine.csv:3: cannot tell whether the comma",
		"object;value\na;77.000\n":             "mine.csv:2: cannot tell whether the point",
		"object;value\na;77.000\nb;1,5\n":      "mine.csv:3: this value has a comma and the one on line 2 has a point",
		"user,object,value\nx,a,1\ny,a,77\n":   "mine.csv:3: the file holds several users",
		"user,object,value\nx,a,1\n ,a,77\n":   "mine.csv:3: the user's name is missing",
		"object,value\n\"a\x1b[2J\",77\nb,1\n": "mine.csv:2: the object's name holds",
	} {
		path := write(t, "mine.csv", content)
		_, err := ReadOwn(path)
		if wantError(t, err, want); err != nil && strings.Contains(strings.TrimPrefix(err.Error(), path), "77") {
			t.Errorf("%v quotes a reading", err)
		}
	}
}

func TestReadingsOutOfRangeAreLeftOutNotClipped(t *testing.T) {
	table, err := ReadOwn(write(t, "mine.csv", "object,value\na,100\na,100.1\nc,-11\nnowhere,5\n"))
	if err != nil {
		t.Fatal(err)
	}
	table.Path = "mine.csv"
	got, err := streets.Select(table)
	want := Selection{
		Users: []UserReadings{{Readings: []truth.Reading{{Object: 0, Value: 100}}}},
		LeftOut: []string{
			`mine.csv:3: left out: the reading of "a" is outside the task's range, -10 to 100 (and 1 more like it)`,
			`mine.csv:5: left out: the reading of "nowhere" is of an object that the task does not list`,
		},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	table.Rows = table.Rows[1:]
	_, err = streets.Select(table)
	wantError(t, err, "nothing is left")
}

func TestAnInferredRangeHoldsEveryReading(t *testing.T) {
	table := func(values ...float64) *Table {
		table := &Table{Path: "all.csv"}
		for i, value := range values {
			table.Rows = append(table.Rows, Row{Object: "a", Value: value, Line: i + 2})
		}
		return table
	}
	for _, values := range [][]float64{{0, 0}, {-7, -7}, {0.3, 0.1, 0.7}, {-1e-9, 2e-9}, {1e12, 1e12 + 1}, {40, 41, 42, 43, 44, 45000}} {
		inferred, err := Infer("t", table(values...))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := inferred.Plan(); err != nil {
			t.Errorf("%v: %v", values, err)
		}
		if got, err := inferred.Select(table(values...)); err != nil || got.LeftOut != nil {
			t.Errorf("%v: the range is %v", values, inferred.Range)
		}
	}
	_, err := Infer("t", table(10, 11, 12, -9.9e37, 13, 14))
	wantError(t, err, "all.csv:5: this value is over a million times")
}
