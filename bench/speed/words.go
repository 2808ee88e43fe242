package main

import (
	"fmt"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/task"
)

// wordSizes prints the traffic of whole runs, from the opening to the result.
func wordSizes() error {
	meter.Table("One user's traffic in a whole run", "Task", "Users", "Objects", "Rounds", "Upload", "Bytes a word", "Download", "Bytes an object a round")
	for _, o := range []testnet.Options{
		{Users: 20, Objects: 200, Method: "robust"},
		{Users: 100, Objects: 10_000, Method: "robust"},
		{Users: 1000, Objects: 1000, Method: "robust"},
		{Users: 10_000, Objects: 1000, Method: "robust"},
		{Users: 100, Objects: 10_000, Method: "crh"},
		{Users: 8, Objects: 10_000, Method: "confusion", Kind: task.Label},
		{Users: 1000, Objects: 1000, Method: "confusion", Kind: task.Label},
		{Users: 100, Objects: 10_000, Method: "robust", Exact: true},
	} {
		c, err := newCity(o)
		if err != nil {
			return err
		}
		h, err := c.rehearse(false)
		if err != nil {
			return err
		}
		name, t := fmt.Sprintf("`%s`", o.Method), h.whole
		if o.Exact {
			name += ", exact"
		}
		meter.Row(name, meter.Count(o.Users), meter.Count(o.Objects), meter.Count(t.rounds),
			meter.Bytes(t.up), meter.Ratio(t.up, t.words), meter.Bytes(t.down), meter.Ratio(t.down, t.rounds*o.Objects))
	}
	return nil
}
