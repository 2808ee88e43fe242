package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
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
	_ = NewStream(&frames).Send(&ToCloud{Kind: &ToCloud_Join{Join: &Join{Ticket: &Ticket{Seat: 1}}}}, []byte("payload"))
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
			if (&Run{}).CheckTicket(message.GetJoin().GetTicket(), "") == nil {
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
	terms, objects, _ := fuzzTask().Encode()
	f.Add(terms, objects)
	f.Fuzz(func(t *testing.T, terms, objects []byte) {
		run, err := ParseRun(Marshal(&RunFields{Terms: terms, Objects: objects}))
		if err != nil {
			return
		}
		if again, err := NewRun(run.Task, [16]byte{}, "", ""); err != nil || !again.Task.Equal(run.Task) {
			t.Errorf("%+v does not survive being sent on: %v", run.Task, err)
		}
	})
}

// Whatever estimates a user accepts, it can answer.
func FuzzEstimates(f *testing.F) {
	plan, _ := fuzzTask().Plan()
	e := &truth.Estimates{Round: 2, Phase: truth.Weigh, Cohort: 6, Answering: 5, Fade: 1, Spread: 0.1, Observers: []int{3, 1}, Values: []float64{0}, Weights: []float64{1}}
	f.Add(EncodeEstimates(e, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := DecodeEstimates(plan.Setup, data, nil)
		if err != nil {
			return
		}
		user := truth.NewUser(plan.Setup, []truth.Reading{{Object: 0, Value: 1}, {Object: 1, Value: 0}}, truth.Seed{})
		if e.Phase.Final() {
			user.Reliability(e)
			task.NewResult(fuzzTask(), plan.Setup, e).CSV()
		} else if upload := plan.Encode(nil, e, user.Contribute(e)); upload.At(0) != 1 || upload.Len() > plan.MaxWords() {
			t.Errorf("the upload has %d words", upload.Len())
		}
	})
}
