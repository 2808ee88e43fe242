package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// twoMonths is a cloud's folder with the summaries of March and April, and the first hour of each. Values are the month's number.
func twoMonths(t *testing.T) history.Folder {
	folder, series := history.Folder(t.TempDir()), task.Default()
	series.Name, series.Protocol, series.Range, series.Every.Duration = "air", task.MPC, []float64{0, 100}, time.Hour
	series.Map, series.Summary = &task.Map{North: 0.01, East: 0.01}, &task.Summary{Every: "month", Cell: 250}
	key, _, _ := crypto.GenerateEd25519Key(nil)
	id, _ := peer.IDFromPrivateKey(key)
	for month := time.March; month <= time.April; month++ {
		start := time.Date(2026, month, 1, 0, 0, 0, 0, time.UTC)
		for _, run := range []*task.Task{series.Window(start), series.SummaryFrom(start)} {
			result := task.Withheld(run)
			result.Truths[0] = task.Truth{Value: float64(month), Observers: 3}
			receipt := wire.Receipt{Format: wire.PlainReceipt, Task: "air", Cloud: wire.Statement{Signer: id}, Authorities: []wire.Statement{{Signer: id}}}
			receipt.Cloud, _ = receipt.Sign(key, history.WithDigests(wire.Statement{}, result))
			receipt.Authorities[0], _ = receipt.Sign(key, wire.Statement{})
			result.Receipt = receipt.JSON()
			if err := folder.Of(run).Save(result, ""); err != nil {
				t.Fatal(err)
			}
		}
	}
	return folder
}

func TestResultsExportsSummaries(t *testing.T) {
	folder, dir := twoMonths(t), t.TempDir()
	months, hours := filepath.Join(dir, "months.csv"), filepath.Join(dir, "hours.csv")
	export := func(args ...string) error {
		cmd := newResultsCommand()
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		cmd.SetArgs(append(args, "--dir", string(folder), "--omit-empty", "--summary", months))
		return cmd.Execute()
	}
	for _, c := range []struct {
		args         []string
		path, values string
		hasReceipt   bool
	}{
		{[]string{"--from", "2026-03-02"}, months, "0.00112N=4", true},
		{nil, months, "0.00112N=3 0.00112N=4", false},
		{[]string{"--to", "2026-04-01", "--out", hours}, hours, "whole=3", true},
	} {
		if err := export(c.args...); err != nil {
			t.Fatal(err)
		}
		sheet, err := task.ReadSheet(c.path)
		if err != nil {
			t.Fatal(err)
		}
		var values []string
		for line := range sheet.Lines {
			values = append(values, strings.Fields(line.Object)[0]+"="+line.Value)
		}
		_, err = os.Stat(c.path + ".receipt")
		if got := strings.Join(values, " "); got != c.values || (err == nil) != c.hasReceipt {
			t.Errorf("%v gives %s, and of its receipt: %v", c.args, got, err)
		}
	}
	for want, args := range map[string][]string{
		"no summary starts in that range": {"--from", "2026-04-02"},
		"too long to average by day":      {"--average", "day"},
		"two outputs name the same file":  {"--out", months},
	} {
		if err := export(args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", args, err)
		}
	}
}
