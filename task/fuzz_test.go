package task

import (
	"strings"
	"testing"
)

func FuzzTaskFile(f *testing.F) {
	f.Add(minimal + "method = 'crh'\nround_deadline = '1d2h'\nexpected_users = 7\nkeys = 'dealt'")
	f.Add("name = 'walk'\nevery = '1h'\n" + area + hours + "[[quantity]]\nname = 'q'\nlabels = ['x', 'y']")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "file") || strings.Contains(text, `\`) {
			return // it would read whatever file the fuzzer named
		}
		if loaded, err := Load(write(t, "task.toml", text)); err == nil {
			if err := loaded.Check(); err != nil || loaded.RoundWait(0) <= 0 {
				t.Errorf("loaded %+v: %v", loaded, err)
			}
		}
	})
}

func FuzzReadings(f *testing.F) {
	f.Add("title\nuser;object;value\nu;a;1,5\nv;\"b\";-2\n")
	f.Add("date,time,lat,lon,value\n14/03/2026,8:00 AM,48.11,11.51,5\n")
	walk, err := parse([]byte("name = 'walk'\nrange = [0, 9]\n" + area + hours))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := ReadTable(write(t, "readings.csv", text), Format{})
		if err != nil {
			return
		}
		inferred, err := Infer("t", table, "")
		if err != nil || inferred.Check() != nil {
			inferred = streets
		}
		for _, terms := range []*Task{walk, inferred} {
			selection, _ := terms.Select(table)
			for _, user := range selection.Users {
				if !terms.Admits(user.Readings) {
					t.Errorf("read %+v", user)
				}
			}
		}
	})
}
