package mpc_test

import (
	"bytes"
	"compress/flate"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
	"github.com/soothsum/soothsum/task"
)

// traffic has the messages of a run, by their sender and receiver.
type traffic [share.Servers][share.Servers][][]byte

type tap struct {
	io.ReadWriter
	sent *[][]byte
}

func (t tap) Write(message []byte) (int, error) {
	*t.sent = append(*t.sent, bytes.Clone(message))
	return t.ReadWriter.Write(message)
}

func watch(t *testing.T, p *mpc.Plan, users [][]task.Reading, seed int) (sent *traffic) {
	sent = new(traffic)
	mpctest.OnShares(t, p, uploadsOf(p, users), seed, func(in *mpc.Input, links *sharetest.Links) {
		for peer, link := range links {
			links[peer] = tap{link, &sent[in.Server][peer]}
		}
	})
	return sent
}

// The crowds share only their sizes, and how many objects are kept. With epsilon they do not even share those.
func TestTwoCrowdsLookAlikeToEveryServer(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	for name, change := range map[string]func(*task.Task){
		"confusion": withLabels,
		"epsilon":   func(t *task.Task) { t.Epsilon, t.Delta = 32, 1e-3 },
		"references": func(t *task.Task) {
			withLabels(t)
			t.Known = []task.Reading{{Object: 1, Value: 1}, {Object: 2, Value: 2}, {Object: 33}}
		},
		"robust": nil,
	} {
		p := newPlan(t, 40, change)
		// One sees ten objects often. The other sees ten others, and twenty more that stay under the floor.
		some, others := crowd(p, 1, 30, 9, 10), crowd(p, 2, 30, 7, 10)
		for k, own := range others {
			for i := range own {
				own[i].Object += 30
			}
			others[k] = append([]task.Reading{{Object: k % 20, Value: 1}}, own...)
			if p.Task.Private() {
				others[k] = nil
			}
		}
		a, b := watch(t, p, some, 1), watch(t, p, others, 2)
		for from := range a {
			for to := range a[from] {
				if !slices.EqualFunc(a[from][to], b[from][to], func(a, b []byte) bool { return len(a) == len(b) }) {
					t.Errorf("%s: server %d sends other lengths for another crowd", name, from)
				}
			}
		}
	}
}

// Identical uploads give the servers' bytes every chance to show a pattern.
func TestWhatAServerReceivesDoesNotCompress(t *testing.T) {
	p := newPlan(t, 64, func(t *task.Task) { t.Method = "crh" })
	for from, sent := range watch(t, p, slices.Repeat(crowd(p, 1, 1, 64, 64), 64), 1) {
		var raw []byte
		for _, message := range sent[(from+2)%share.Servers] {
			raw = append(raw, message[8:]...) // after its length
		}
		var packed bytes.Buffer
		packer, _ := flate.NewWriter(&packed, flate.BestSpeed)
		_, _ = packer.Write(raw)
		_ = packer.Close()
		if packed.Len() < len(raw)*127/128 { // a number has 127 bits
			t.Errorf("%d bytes from server %d compress to %d", len(raw), from, packed.Len())
		}
	}
}

func TestObjectsThatNobodySawCostNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	for name, change := range map[string]func(*task.Task){
		"numbers": nil, "labels": withLabels,
		"a random start": func(t *task.Task) { t.Method, t.Start = "crh", "random" },
		"gold":           func(t *task.Task) { withLabels(t); t.Known = []task.Reading{{Object: 1, Value: 1}} },
		"pooling":        func(t *task.Task) { t.Map.MaxCell = 400 },
	} {
		var bytes []int64
		// The first two have keys of one length, and the third has 1,000 times the objects.
		for _, cells := range []int{33, 38, 1100} {
			p, _ := newMap(t, cells, 0, func(t *task.Task) {
				if t.MaxReadings = 16; change != nil {
					change(t)
				}
			})
			_, out := mpctest.OnShares(t, p, uploadsOf(p, crowd(p, 1, 20, 8, 10)), 1, nil)
			bytes = append(bytes, out.Cost.Bytes/int64(out.Rounds))
		}
		if off := math.Abs(float64(bytes[1])/float64(bytes[0]) - 1); off > 0.01 || bytes[2] > bytes[0]*3/2 {
			t.Errorf("%s: a round on ever larger maps takes %v bytes", name, bytes)
		}
	}
}
