//go:build unix

package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The map is 8 by 8 cells of 500 m, on the equator.
const smallCampaign = `name = "small"
protocol = "mpc"
every = "1h"
range = [0, 500]
scale = "log"
max_readings = 16
[map]
south = 0
west = 0
north = 0.0359
east = 0.0359
[summary]
every = "month"
cell = 500
max_cell = 2000
[references]
file = "station.csv"
`

// smallCrowd has five users walk from their homes past a station and back, at 8 and at 10. Only one of them reads at 9.
func smallCrowd() (crowd, station string) {
	const cell = 500 / 111319.49
	row := func(hour, minute, x, y int, value float64) string {
		return fmt.Sprintf("2026-06-01T%02d:%02d:00Z,%f,%f,%.2f\n", hour, minute, (float64(y)+0.5)*cell, (float64(x)+0.5)*cell, value)
	}
	crowd, station = "user,time,lat,lon,value\nu0,"+row(9, 0, 0, 0, 30), "time,lat,lon,value\n"
	for _, hour := range []int{8, 10} {
		air := func(x int) float64 { return float64(3*hour + 2*x) }
		station += row(hour, 0, 4, 3, air(4))
		for k := range 5 {
			for minute, at := range [][2]int{{0, k}, {2, 3}, {3, 3}, {4, 3}, {5, 3}, {4 + k%4, 5 + k/2}, {0, k}} {
				scatter := 0.03 * math.Sin(float64(7*k+3*minute+hour))
				crowd += fmt.Sprintf("u%d,", k) + row(hour, minute, at[0], at[1], air(at[0])*(1.25+0.02*float64(k)+scatter))
			}
		}
	}
	return crowd, station
}

// wantSameLines allows values to differ in their last digits, as those from shares do.
func wantSameLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines, _ := csv.NewReader(strings.NewReader(got)).ReadAll()
	wantLines, _ := csv.NewReader(strings.NewReader(want)).ReadAll()
	if len(gotLines) != len(wantLines) || len(wantLines) < 2 {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
	for i, line := range wantLines {
		value, _ := strconv.ParseFloat(line[1], 64)
		other, _ := strconv.ParseFloat(gotLines[i][1], 64)
		const observers, status = 3, 4
		if line[0] != gotLines[i][0] || math.Abs(value-other) > 0.01*value || !slices.Equal(line[observers:status+1], gotLines[i][observers:status+1]) {
			t.Errorf("got %q, want %q", gotLines[i], line)
		}
	}
}

func TestTestnetAndSolveAgreeOnACampaign(t *testing.T) {
	l := newLaptop(t)
	crowd, station := smallCrowd()
	l.write("station.csv", station)
	flags := []string{"--task", l.write("task.toml", smallCampaign), "--readings", l.write("crowd.csv", crowd), "--seed", "1"}
	for _, command := range []string{"solve", "testnet"} {
		said := l.start(slices.Concat([]string{command, "--out", l.path(command + ".csv"), "--summary", l.path(command + "-summary.csv")}, flags)...).succeeds()
		if !strings.Contains(said, "windows: 3 (1 withheld)") || !strings.Contains(said, "summaries: 1 (0 withheld), with 5 values") {
			t.Errorf("%s said:\n%s", command, said)
		}
	}
	wantSameLines(t, l.read("testnet.csv"), l.read("solve.csv"))
	wantSameLines(t, l.read("testnet-summary.csv"), l.read("solve-summary.csv"))
	if summary := l.read("solve-summary.csv"); !strings.Contains(summary, ",reference,") {
		t.Errorf("the summary has no station:\n%s", summary)
	}
	l.start("verify", l.path("testnet-summary.csv")).succeeds()
}

func TestTestnetAndSolveWriteTheSameWindowsUnderRounds(t *testing.T) {
	l := newLaptop(t)
	const streets = "name = 'streets'\nevery = '1h'\nobjects = ['a', 'b', 'c']\nrange = [0, 100]\n[time]\nstart = '2026-05-01 08:00'\nend = '2026-05-01 11:00'\n"
	for _, command := range []string{"solve", "testnet"} {
		said := l.start(command, "--task", l.write("task.toml", streets), "--users", "6", "--seed", "1", "--out", l.path(command+".csv")).succeeds()
		if !strings.Contains(said, "a real network would refuse it") || !strings.Contains(said, "windows: 3 (0 withheld), with 9 values") {
			t.Errorf("%s said:\n%s", command, said)
		}
	}
	if got, want := l.read("testnet.csv"), l.read("solve.csv"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
