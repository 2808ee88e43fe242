package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

const (
	south, west, cellLat, cellLon = 52.4, 13.2, 0.000898, 0.001472 // a cell is just under 100 m each way
	// fullUsers each read every cell, so that no line of their result is empty.
	fullUsers = 5
)

var logFormats = []string{"csv", "csv.gz", "jsonl", "json", "geojson", "gpx", "xlsx"}

// makeUpInputs writes the files that everyCommand's commands read.
func makeUpInputs(dir string, size inputSize) error {
	random := rand.New(rand.NewPCG(1, 2))
	full := []byte("user,lat,lon,value\n")
	for cell := range size.side * size.side {
		truth := 20 + 40*random.Float64()
		for user := range fullUsers {
			lat, lon := south+cellLat*(float64(cell/size.side)+0.5), west+cellLon*(float64(cell%size.side)+0.5)
			full = fmt.Appendf(full, "u%d,%.6f,%.6f,%.1f\n", user, lat, lon, truth+random.NormFloat64())
		}
	}
	var names []byte
	for k := range size.invites {
		names = fmt.Appendf(names, "volunteer%d\n", k)
	}
	return errors.Join(readings.SaveTask(campaignTask(time.Hour), filepath.Join(dir, "campaign.toml")), os.WriteFile(filepath.Join(dir, "names.txt"), names, 0o600),
		readings.SaveTask(squareMap(size.side), filepath.Join(dir, "map.toml")), os.WriteFile(filepath.Join(dir, "full.csv"), full, 0o600),
		makeUpLogs(dir, size, random), makeUpHistory(dir, size, random))
}

func squareMap(side int) *task.Task {
	t := task.Default()
	t.Name, t.Protocol, t.Measure = "bench", task.Rounds, task.Measure{Range: []float64{0, 500}}
	t.Map = &task.Map{South: south, West: west, North: south + cellLat*float64(side), East: west + cellLon*float64(side), Cell: 100}
	return &t
}

type fix struct {
	time            string
	lat, lon, value float64
}

// makeUpLogs writes one walk, with a reading each second, in each of the logFormats.
func makeUpLogs(dir string, size inputSize, random *rand.Rand) error {
	walk := make([]fix, size.rows)
	for i := range walk {
		across := func(period float64) float64 { return float64(size.side) * (0.5 + 0.49*math.Sin(float64(i)/period)) }
		walk[i] = fix{time.Unix(1_773_475_200+int64(i), 0).UTC().Format(time.RFC3339),
			math.Round(1e6*(south+cellLat*across(7001))) / 1e6, math.Round(1e6*(west+cellLon*across(9973))) / 1e6, float64(random.IntN(800)) / 10}
	}
	text := func(head, row, between, tail string) []byte {
		file := []byte(head)
		for _, f := range walk {
			file = append(fmt.Appendf(file, row, f.time, f.lat, f.lon, f.value), between...)
		}
		return append(bytes.TrimSuffix(file, []byte(between)), tail...)
	}
	const record = `{"time":%q,"lat":%v,"lon":%v,"value":%v}`
	csv := text("time,lat,lon,value\n", "%s,%v,%v,%v", "\n", "\n")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(csv) // to memory
	err := errors.Join(packer.Close(), writeWorkbook(filepath.Join(dir, "log.xlsx"), walk))
	for format, file := range map[string][]byte{
		"csv": csv, "csv.gz": packed.Bytes(), "jsonl": text("", record, "\n", "\n"), "json": text("[", record, ",\n", "]"),
		"geojson": text(`{"type":"FeatureCollection","features":[`,
			`{"type":"Feature","geometry":{"type":"Point","coordinates":[%[3]v,%[2]v]},"properties":{"time":%[1]q,"value":%[4]v}}`, ",\n", "]}"),
		"gpx": text(`<?xml version="1.0"?><gpx version="1.1"><trk><trkseg>`,
			`<trkpt lat="%[2]v" lon="%[3]v"><time>%[1]s</time><extensions><value>%[4]v</value></extensions></trkpt>`, "\n", "</trkseg></trk></gpx>"),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "log."+format), file, 0o600))
	}
	return err
}

func writeWorkbook(path string, walk []fix) error {
	book := excelize.NewFile()
	defer io.Closer(book).Close()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err != nil {
		return err
	}
	err = sheet.SetRow("A1", []any{"time", "lat", "lon", "value"})
	for i, f := range walk {
		err = errors.Join(err, sheet.SetRow(fmt.Sprint("A", i+2), []any{f.time, f.lat, f.lon, f.value}))
	}
	return errors.Join(err, sheet.Flush(), book.SaveAs(path))
}

// makeUpHistory writes an hourly task, and a cloud's folder with a value for every cell in each hour up to now.
func makeUpHistory(dir string, size inputSize, random *rand.Rand) error {
	hourly := squareMap(min(size.side, historySide))
	hourly.Every.Duration, hourly.PublicPlaces = time.Hour, true
	folder, now := history.Folder(filepath.Join(dir, "cloud")), time.Now().Truncate(time.Hour)
	for ago := size.hours; ago > 0; ago-- {
		result := task.Withheld(hourly.Window(now.Add(-time.Duration(ago) * time.Hour)))
		result.Converged = true
		for cell := range result.Truths {
			result.Truths[cell] = task.Truth{Value: 20 + 40*random.Float64(), Uncertainty: 0.5 + random.Float64(), Observers: 3 + random.IntN(20)}
		}
		if err := folder.Save(result, ""); err != nil {
			return err
		}
	}
	return readings.SaveTask(hourly, filepath.Join(dir, "hourly.toml"))
}
