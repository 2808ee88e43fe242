package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

func FuzzInvite(f *testing.F) {
	f.Add(Marshal(&InviteFields{Bootstrap: [][]byte{multiaddr.StringCast("/dns4/a/tcp/1").Bytes()}, Authority: []byte{0, 1, 7}, Token: make([]byte, len(Token{}))}))
	f.Add([]byte("soothsum1aaaa"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// With a right checksum too, or the fuzzer would never get past it.
		checked := invitePrefix + inviteEncoding.EncodeToString(binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.ChecksumIEEE(data)))
		for _, text := range []string{string(data), checked} {
			if invite, err := ParseInvite(text); err == nil {
				if again, err := ParseInvite(invite.Text()); err != nil || again.Token != invite.Token || again.Authority != invite.Authority {
					t.Errorf("%q does not survive being written out: %v", text, err)
				}
			}
		}
	})
}

func FuzzFrames(f *testing.F) {
	var frames bytes.Buffer
	_ = NewStream(&frames).Send(&ToCloud{Kind: &ToCloud_Join{Join: &Join{Tickets: []*Ticket{{Seat: 1}}}}}, []byte("payload"))
	f.Add(frames.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		stream, read := NewStream(bytes.NewBuffer(data)), 0
		for {
			var message ToCloud
			payload, err := stream.Receive(&message, SmallMessage, 100)
			if len(payload) > 100 {
				t.Fatalf("a payload of %d bytes passed the cap", len(payload))
			}
			if err != nil {
				return
			}
			if read += 2 + len(payload); read > len(data) {
				t.Fatal("more was read than was sent")
			}
			if _, err := (&Run{}).CheckTickets(message.GetJoin().GetTickets(), ""); err == nil {
				t.Fatal("an unsigned ticket was accepted")
			}
		}
	})
}

func fuzzTask() *task.Task {
	terms := task.Default()
	terms.Name, terms.Objects, terms.Range, terms.ExpectedUsers = "t", []string{"a", "b"}, []float64{0, 1}, 6
	return &terms
}

func FuzzRun(f *testing.F) {
	_, authority := newPeer(f)
	terms, objects, _ := Under(fuzzTask(), authority).Encode()
	f.Add(terms, objects[0])
	f.Add([]byte("authorities = ['"+authority.String()+"']\nname = 't'\nlabels = ['a', 'b']\nmap = {south = 1, north = 2, east = 1, cell = 5e4}\ntime = {start = 2026-01-01, end = 2026-01-02, bucket = '1h'}"), []byte{})
	f.Fuzz(func(t *testing.T, terms, objects []byte) {
		run, err := ParseRun(Marshal(&RunFields{Terms: terms, Objects: [][]byte{objects}}))
		if err != nil {
			return
		}
		if again, err := NewRun(run.Task, [16]byte{}, ""); err != nil || !again.Task.Equal(run.Task) {
			t.Errorf("%+v does not survive being sent on: %v", run.Task, err)
		}
	})
}

// Whatever estimates a user accepts, it can answer.
func FuzzEstimates(f *testing.F) {
	terms := fuzzTask()
	terms.Measure, terms.Quantities = task.Measure{}, []task.Quantity{{Name: "n", Measure: terms.Measure}, {Name: "l", Measure: task.Measure{Labels: []string{"x", "y"}}}}
	plan, _ := terms.Plan()
	e := truth.Estimates{Round: 2, Phase: truth.Weigh, Cohort: 6, Answering: 5, Fade: 1, Spread: 0.1, Observers: []int32{3, 1}, Values: []float64{0}, Weights: []float64{1}}
	seed := tally.Estimates{e, e}
	seed[1].Values, seed[1].Weights = []float64{0, -1}, nil
	if _, err := DecodeEstimates(plan, EncodeEstimates(seed, nil, nil), nil); err != nil {
		f.Fatal(err)
	}
	f.Add(EncodeEstimates(seed, nil, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := DecodeEstimates(plan, data, nil)
		if err != nil {
			return
		}
		user := plan.NewUser([]truth.Reading{{Object: 0, Value: 1}, {Object: 1, Value: 0}, {Object: 2, Value: 1}}, truth.Seed{})
		if e.Phase().Final() {
			user.Scores(e)
			task.NewResult(terms, plan, e).CSV()
			return
		}
		if opening := plan.NewCloud(e[0].Cohort, truth.Seed{}).Estimates(); e.Round() > 0 {
			user.Answer(nil, opening, plan.Round(opening))
		}
		if upload := user.Answer(nil, e, plan.Round(e)); upload[0] != 1 || len(upload) > plan.MaxBytes() {
			t.Errorf("the upload has %d bytes", len(upload))
		}
	})
}
