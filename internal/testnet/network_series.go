package testnet

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"os"
	"strconv"
	"time"

	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/task"
)

// writeCrowds tells a cloud how many users each run of a recurring task will get, so that it need not wait for the clock.
func (s *Scenario) writeCrowds(ctx context.Context, path string) error {
	crowds := map[string]int{}
	err := s.SolveSeries(ctx, func(run Run) error {
		crowds[rehearsal.RunKey(run.Result.Task)] = len(run.Users)
		return nil
	})
	if err != nil {
		return err
	}
	text, err := json.Marshal(crowds)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// rowsFile is a user's file of readings for a recurring task. It loses no digit.
func rowsFile(t *task.Task, rows task.Rows) []byte {
	exact := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	var file bytes.Buffer
	out := csv.NewWriter(&file)
	_ = out.Write([]string{"object", "value", "quantity", "time", "lat", "lon"}) // a buffer cannot fail
	for _, r := range rows {
		value, lat, lon := r.Label, "", ""
		if value == "" {
			value = exact(r.Value)
		}
		if t.Map != nil {
			lat, lon = exact(r.Lat), exact(r.Lon)
		}
		_ = out.Write([]string{r.Object, value, r.Quantity, r.Time.UTC().Format(time.RFC3339Nano), lat, lon})
	}
	out.Flush()
	return file.Bytes()
}
