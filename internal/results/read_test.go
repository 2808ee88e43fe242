package results

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paulmach/orb"
)

func TestFixedDigitsAreStrconvs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 100_000 {
		decimals := random.IntN(18)
		v := random.NormFloat64() * math.Pow10(random.IntN(24)-12)
		if i%2 == 0 { // next to a half
			v = math.Nextafter((math.Round(v*math.Pow10(decimals))+0.5)/math.Pow10(decimals), v*float64(random.IntN(3)))
		}
		if got, want := string(AppendFixed(nil, v, decimals)), strconv.FormatFloat(v, 'f', decimals, 64); got != want {
			t.Fatalf("%g to %d decimals is %s, want %s", v, decimals, got, want)
		}
	}
	if got := Number(100, 0) + " " + Number(100, 3) + " " + Number(-1e-9, 3) + " " + Number(-0.25, 6); got != "100 100 0 -0.25" {
		t.Errorf("got %s", got)
	}
}

var mapped = []line{
	{Object: `a "b" <é>\`, Value: "-1.5", Uncertainty: "0.25", Observers: 3, Status: "ok", Quantity: "q", Time: "t", Lat: "0.5", Lon: "-2", Size: "200", Cell: orb.Bound{Min: orb.Point{-3, 1e-7}, Max: orb.Point{-1, 1}}},
	{Object: "c", Value: "12", IsLabel: true, Observers: 6, Status: "tie", Quantity: "r", Time: "t", Lat: "1.5", Lon: "-2", Size: "100", Cell: orb.Bound{Min: orb.Point{-3, 1}, Max: orb.Point{-1, 2}}},
}

func mappedFile() []byte {
	return Sheet[line]{Task: "t", Columns: everyColumn, Lines: slices.Values(mapped)}.Bytes(GeoJSON)
}

func TestGeoJSONIsReadBackHoweverItIsSpaced(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, mappedFile(), "", "\t"); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(mappedFile()), indented.String(), strings.ReplaceAll(string(mappedFile()), "0.0000001", "1e-7")} {
		sheet, err := decodeJSON[line](text, true)
		if err != nil || !slices.Equal(slices.Collect(sheet.Lines), mapped) || !slices.Equal(sheet.Columns, everyColumn) {
			t.Errorf("%v, from\n%s", err, text)
		}
	}
}

func TestGeoJSONThatCouldMisleadIsRefused(t *testing.T) {
	file := string(mappedFile())
	for _, edit := range [][2]string{
		{`"value":-1.5`, `"value":9,"value":-1.5`}, {`"value":-1.5`, `"value":-1.5,"Value":9`}, {`"uncertainty":null,`, ""}, {`"observers":3`, `"observers":03`},
		{`"observers":3`, `"observers":"3"`}, {`"uncertainty":null`, `"uncertainty":""`}, {"[-1,1],[-3,1]", "[-1,1],[-2,1]"}, {"]]]", "]],[[0,0]]]"}, {"\n]}", "\n]}{}"},
	} {
		if _, err := decodeJSON[line](strings.Replace(file, edit[0], edit[1], 1), true); err == nil {
			t.Errorf("%s passed for %s", edit[1], edit[0])
		}
	}
	for end := range len(file) - 1 {
		if _, err := decodeJSON[line](file[:end], true); err == nil {
			t.Fatalf("%d bytes passed for the file", end)
		}
	}
}

func FuzzGeoJSON(f *testing.F) {
	f.Add(mappedFile())
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := decodeJSON[line](string(file), true); err == nil && !json.Valid(file) {
			t.Error("it is not JSON")
		}
	})
}

func TestCSVIsThatOfTheStandardLibrary(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 1)), []rune("aZ1 \u00a0é,;\"'=-@\\.\r\n")
	var lines []line
	var want bytes.Buffer
	rows := csv.NewWriter(&want)
	_ = rows.Write([]string{"object", "status"})
	for range 20_000 {
		name := make([]rune, random.IntN(5))
		for i := range name {
			name[i] = letters[random.IntN(len(letters))]
		}
		lines = append(lines, line{Object: string(name), Status: "ok"})
		_ = rows.Write([]string{asText(string(name)), "ok"})
	}
	rows.Flush()
	if !bytes.Equal(Sheet[line]{Columns: []string{"object", "status"}, Lines: slices.Values(lines)}.Bytes(CSV), want.Bytes()) {
		t.Error("the files differ")
	}
}
