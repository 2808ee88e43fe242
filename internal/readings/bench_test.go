package readings

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

// BenchmarkWindow reads hourly windows of a log that has a million rows, one a second.
func BenchmarkWindow(b *testing.B) {
	const rows, hourly = 1_000_000, 3600
	start, series := time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC), load(b, air+"every = '1h'")
	lines := func(from, to int) string {
		var text bytes.Buffer
		for i := from; i < to; i++ {
			fmt.Fprintf(&text, "%s,48.%04d,11.%04d,%d.5\n", start.Add(time.Duration(i)*time.Second).Format(time.DateTime), i%9973, i%7919, i%97)
		}
		return text.String()
	}
	log := "time,lat,lon,value\n" + lines(0, rows)
	read := func(b *testing.B, source Source, hour int) *task.Task {
		window := series.Window(start.Add(time.Duration(hour) * time.Hour))
		if got, err := SelectOwn(window, source, func(*Fingerprint) {}); err != nil || got.Used == 0 || got.Used > hourly {
			b.Fatal(got.Used, err)
		}
		return window
	}
	open := func(b *testing.B) (Source, string) {
		path := write(b, "log.csv", log)
		source, err := Open(&task.Feed{Path: path})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(source.Close)
		return source, path
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			source, _ := open(b)
			source.Pass(read(b, source, rows/hourly))
		}
	})
	b.Run("growing", func(b *testing.B) {
		source, path := open(b)
		hour := rows / hourly
		source.Pass(read(b, source, hour))
		for b.Loop() {
			b.StopTimer()
			hour++
			appendTo(b, path, lines(hour*hourly, (hour+1)*hourly))
			b.StartTimer()
			source.Pass(read(b, source, hour))
		}
	})
	b.Run("backlog", func(b *testing.B) {
		source, _ := open(b)
		source.Pass(read(b, source, 0))
		for hour := 1; b.Loop() && hour < rows/hourly; hour++ {
			source.Pass(read(b, source, hour))
		}
	})
	b.Run("12 open", func(b *testing.B) {
		source, path := open(b)
		var versions [12]Version
		look := func() {
			for back := range versions {
				hour := rows/hourly - back
				if now := source.Version(series.Window(start.Add(time.Duration(hour) * time.Hour))); !now.Same(versions[back]) {
					versions[back] = now
					read(b, source, hour)
				}
			}
		}
		look()
		for row := rows; b.Loop(); row++ {
			appendTo(b, path, lines(row, row+1))
			look()
		}
	})
}
