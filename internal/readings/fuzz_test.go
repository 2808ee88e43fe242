package readings

import (
	"testing"

	"github.com/soothsum/soothsum/task"
)

func FuzzReadings(f *testing.F) {
	f.Add("title\nuser;object;value\nu;a;1,5\nv;\"b\";-2\n")
	f.Add("date,time,lat,lon,value\n14/03/2026,8:00 AM,48.11,11.51,5\n")
	walk := load(f, "name = 'walk'\nrange = [0, 9]\n"+area+hours)
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Read(write(t, "readings.csv", text), task.Format{})
		if err != nil {
			return
		}
		inferred, err := Infer("t", "", table, "")
		if err != nil || inferred.Check() != nil {
			inferred = streets
		}
		for _, terms := range []*task.Task{walk, inferred} {
			selection, _ := Select(terms, table)
			for _, user := range selection.Users {
				if !terms.Admits(user.Readings) {
					t.Errorf("read %+v", user)
				}
			}
		}
	})
}
