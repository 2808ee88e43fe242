package task

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// edges lists the windows' starts, and then the first one's buckets.
func edges(t *testing.T, text string) (windows, buckets string) {
	series := load(t, air+text)
	first := series.Window(time.Time{})
	for w := first; w != nil; {
		start, end := w.Period()
		terms, objects, err := w.Encode()
		if sent, _ := Decode(terms, objects); err != nil || sent.Layout().Buckets != w.Layout().Buckets {
			t.Fatalf("the window from %s does not travel: %v", start, err)
		}
		windows += start.Format(" 2/15:04")
		w = series.Window(end)
	}
	for bucket := range first.Layout().Buckets {
		buckets += first.Layout().BucketStart(bucket).Format(" 15:04")
	}
	return windows[1:], buckets[1:]
}

func TestWindowsAndBucketsKeepTheirTimesOfDay(t *testing.T) {
	for _, c := range []struct{ zone, every, bucket, from, to, windows, buckets string }{
		{"Europe/Berlin", "6h", "6h", "2026-03-29", "2026-03-30T01:00:00", "29/00:00 29/06:00 29/12:00 29/18:00 30/00:00", "00:00"},
		{"Europe/Berlin", "6h", "1h", "2026-10-25", "2026-10-25T13:00:00", "25/00:00 25/06:00 25/12:00", "00:00 01:00 02:00 02:00 03:00 04:00 05:00"},
		{"Europe/Berlin", "2h", "2h", "2026-03-29", "2026-03-29T07:00:00", "29/00:00 29/03:00 29/04:00 29/06:00", "00:00"},
		// Santiago skips the midnight of 6 September, and repeats the hour before that of 5 April.
		{"America/Santiago", "1d", "12h", "2026-09-05", "2026-09-08", "5/00:00 6/01:00 7/00:00", "00:00 12:00"},
		{"America/Santiago", "1d", "6h", "2026-09-06", "2026-09-08", "6/01:00 7/00:00", "01:00 06:00 12:00 18:00"},
		{"America/Santiago", "1d", "8h", "2026-04-04", "2026-04-06", "4/00:00 5/00:00", "00:00 08:00 16:00"},
	} {
		windows, buckets := edges(t, fmt.Sprintf("every = %q\n[time]\nbucket = %q\nstart = %s\nend = %s\ntimezone = %q", c.every, c.bucket, c.from, c.to, c.zone))
		if windows != c.windows || buckets != c.buckets {
			t.Errorf("%+v: got %q and %q", c, windows, buckets)
		}
	}
}

func TestEveryInstantIsInTheWindowThatItIsGiven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, zone := range []string{"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Africa/Cairo"} {
		for _, every := range []string{"20m", "1h", "90m", "6h", "5h", "1d", "7d"} {
			series := load(t, air+fmt.Sprintf("every = %q\n[time]\ntimezone = %q", every, zone))
			for range 20 {
				_, change := time.Date(2025+random.IntN(5), time.Month(1+random.IntN(8)), 1, 0, 0, 0, 0, series.Zone()).ZoneBounds()
				at := change.Add(time.Duration(random.IntN(48*60)-24*60) * time.Minute)
				start, end := series.Window(at).Period()
				next, _ := series.Window(end).Period()
				if at.Before(start) || !at.Before(end) || !next.Equal(end) || series.Window(at).Layout().Buckets != 1 {
					t.Fatalf("%s, every %s: %s is given %s to %s, and then %s", zone, every, at, start, end, next)
				}
			}
		}
	}
}

func TestASeriesThatMustFallBehindIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"every = '20s'\njoin_deadline = '21s'": "task.toml:4: join_deadline: is longer than every, 20s",
		"every = '5m'\njoin_deadline = '10m'":  "task.toml:4: join_deadline: is longer than every",
		"every = '1ns'":                        "task.toml:3: every: must be at least 1s",
	} {
		_, err := Load(write(t, "task.toml", air+text))
		wantError(t, err, want)
	}
}
