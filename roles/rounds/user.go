package rounds

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/wire"
)

// mostAhead is more announcements than an honest cloud's can overtake the stream by.
const mostAhead = 8

// UserWork is what the machine asks of its driver, to be done in this order.
type UserWork struct {
	// Save says that the run's record has changed, and must reach the disk.
	Save bool
	// Upload answers Round. It is valid until the machine's next call.
	Upload  mask.Words
	Round   int
	Events  []event.Event
	Outcome *user.Outcome
	// Spent is an earlier payload that the machine has finished with.
	Spent []byte
}

// User is a user's machine for one run, with no I/O.
//
// Its uploads depend only on its readings, its dither seed and the rounds' estimates so
// far, and each mask on a digest of those. So no mask covers two messages, though it saves
// only the opening's. After a restart it is shown the rounds again.
type User struct {
	run     *Run
	secrets mask.Masker
	record  *state.UserRounds
	own     *user.Selection
	method  *rounds.Users

	next    int               // the round that it has not worked out yet
	upload  mask.Words        // its answer to the round before
	digest  [sha256.Size]byte // of that round
	offered bool              // whether this stream has carried that upload
	out     bool

	// Gossip can overtake the stream, and a large round comes in two parts.
	announced map[int]*wire.Announcement
	body      []byte
	bodyRound int
}

// NewUser starts a run, or resumes it. It updates record in place.
func NewUser(run *Run, secrets mask.Masker, own *user.Selection, record *state.UserRounds) *User {
	return &User{
		run: run, secrets: secrets, record: record, announced: map[int]*wire.Announcement{},
		own: own, method: run.Plan.NewUsers(rounds.User{Readings: own.Readings, Seed: rounds.Seed(record.DitherSeed), Standing: record.Standing}),
	}
}

// Connect begins a new stream, and returns the first round to ask for. That
// is the last one answered, because the answer may have been lost.
func (m *User) Connect() (fromRound int) {
	m.offered = false
	clear(m.announced)
	return max(m.next-1, 0)
}

// Receive takes a message from the cloud, by gossip or on the stream. After an
// error the user must send nothing more in this run.
func (m *User) Receive(message *wire.FromCloud, payload []byte) (UserWork, error) {
	switch kind := message.Kind.(type) {
	case *wire.FromCloud_Refusal:
		return UserWork{}, kind.Refusal.From("the cloud")
	case *wire.FromCloud_Result:
		return m.conclude(payload, kind.Result)
	case *wire.FromCloud_Out:
		if m.out {
			return UserWork{}, nil
		}
		m.out = true
		return UserWork{Events: []event.Event{event.Missed{}}}, nil
	case *wire.FromCloud_Past:
		return UserWork{}, m.catchUp(int(kind.Past), payload)
	case *wire.FromCloud_Announcement:
		a := kind.Announcement
		if !bytes.Equal(a.GetRun(), m.run.ID[:]) || int64(a.Round) < int64(m.next-1) || len(m.announced) > mostAhead {
			return UserWork{}, nil
		}
		m.announced[int(a.Round)] = a
	case *wire.FromCloud_Estimates:
		m.body, m.bodyRound = payload, int(kind.Estimates)
	default:
		return UserWork{}, nil
	}
	return m.answer()
}

func (m *User) catchUp(round int, estimates []byte) error {
	if round != m.next || m.out {
		return nil
	}
	if m.record.Opening == nil {
		return fmt.Errorf("the cloud counted this user in round %d, which it has no record of answering", round)
	}
	_, err := m.compute(estimates, sha256.Sum256(estimates))
	m.offered = true // that round is closed
	return err
}

// answer works out every round whose turn and estimates have come, and uploads
// for the latest.
func (m *User) answer() (work UserWork, err error) {
	if m.out {
		return work, nil
	}
	for announcement := m.announced[m.next]; announcement != nil; announcement = m.announced[m.next] {
		estimates := announcement.Estimates
		if len(estimates) == 0 && m.bodyRound == m.next {
			estimates, work.Spent, m.body = m.body, m.body, nil
		}
		if len(estimates) == 0 {
			break
		}
		digest := sha256.Sum256(estimates)
		if !bytes.Equal(digest[:], announcement.Digest) {
			return UserWork{}, fmt.Errorf("the cloud's estimates for round %d are not those that it announced", m.next)
		}
		first, err := m.compute(estimates, digest)
		if err != nil {
			return UserWork{}, err
		}
		work.Save, m.offered = work.Save || first, false
	}
	if last := m.next - 1; !m.offered && m.announced[last] != nil {
		if !bytes.Equal(m.announced[last].Digest, m.digest[:]) {
			return UserWork{}, twoAnnouncements(last)
		}
		work.Upload, work.Round, m.offered = m.upload, last, true
	}
	return work, nil
}

func twoAnnouncements(round int) error {
	return fmt.Errorf("the cloud has announced round %d twice, differently, and a user answers a round only once", round)
}

// compute works out the next round's upload, and reports whether that is the user's first ever.
func (m *User) compute(estimates []byte, digest [sha256.Size]byte) (first bool, err error) {
	round, first := m.next, m.record.Opening == nil
	if round == 0 && !first && !bytes.Equal(m.record.Opening.Digest, digest[:]) {
		return false, twoAnnouncements(round)
	}
	announcement, err := m.run.Plan.DecodeAnnouncement(estimates)
	if err == nil && round > 0 && !bytes.Equal(announcement.Previous, m.digest[:]) {
		return false, twoAnnouncements(round - 1)
	} else if err == nil {
		err = m.method.Hear(announcement)
	}
	if err != nil {
		return false, fmt.Errorf("the cloud's announcement of round %d is refused: %w", round, err)
	}
	layout := m.method.Layout()
	m.upload = append(m.upload[:0], make(mask.Words, layout.Bytes())...)
	m.method.AddAnswers(m.upload)
	m.secrets.Mask(mask.Round{Run: m.run.ID, Number: round, Digest: digest, Layout: layout}, m.upload)
	if first {
		m.record.Opening = &state.Answer{Digest: digest[:], Checksum: crc32.ChecksumIEEE(m.upload)}
	} else if round == 0 && m.record.Opening.Checksum != crc32.ChecksumIEEE(m.upload) {
		return false, errors.New("this user's answer to the opening is not the one that it gave before, so it sends nothing")
	}
	m.next, m.digest = round+1, digest
	delete(m.announced, round-1)
	return first, nil
}

func (m *User) conclude(encoded, receipt []byte) (UserWork, error) {
	m.out = true // a straggling round needs no answer
	outcome, err := user.NewOutcome(m.run.Run, m.own, m.record.Standing, encoded, receipt)
	return UserWork{Outcome: outcome}, err
}
