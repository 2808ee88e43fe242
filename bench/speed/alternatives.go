package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/soothsum/soothsum/bench/bgv"
	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/bench/prio"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/testnet"
)

const (
	comparedUsers = 100
	// A scheme is repeated for this much CPU time, and its medians taken.
	repeatFor = time.Second
	// prioWords limits the words of all users that Prio3 is run on. Its cost is
	// the same for each user, and a hundred large vectors would take minutes.
	prioWords = 100_000
)

func alternatives() error {
	runtime.GOMAXPROCS(1) // so that no idle thread spins, and the collector's time is counted where it falls
	for _, words := range []int{1000, 100_000} {
		if err := compare(words); err != nil {
			return err
		}
	}
	return wordSizes()
}

// compare has every scheme sum the same vectors: the objects' words in the last
// weighing round of a real run.
func compare(words int) error {
	c, err := newCity(testnet.Options{Users: comparedUsers, Objects: words / 2})
	if err != nil {
		return err
	}
	h, err := c.rehearse(true)
	if err != nil {
		return err
	}
	segment, vectors := mask.Segment{Count: len(h.words[0]), Bits: h.bits}, h.words
	ours, dealt := newMaskedSum(c.perRoundKeys(), h.last, segment, vectors), newMaskedSum(c.dealtKeys(), h.last, segment, vectors)
	byUsers, byServers := bgv.New(bgv.Users, comparedUsers, segment.Bits), bgv.New(bgv.TwoServers, comparedUsers, segment.Bits)
	schemes := []struct {
		name  string
		users int
		sum   func([][]int64) (meter.Round, error)
	}{
		{"Soothsum", comparedUsers, func([][]int64) (meter.Round, error) { return ours.sum(), nil }},
		{"Soothsum, dealt keys", comparedUsers, func([][]int64) (meter.Round, error) { return dealt.sum(), nil }},
		{"Lattigo BGV, users hold the key", comparedUsers, func(v [][]int64) (meter.Round, error) { return byUsers.Sum(v), nil }},
		{"Lattigo BGV, two servers hold it", comparedUsers, func(v [][]int64) (meter.Round, error) { return byServers.Sum(v), nil }},
		{"CIRCL Prio3 SumVec", min(comparedUsers/10, prioWords/words), prio.Sum},
	}
	meter.Table(fmt.Sprintf("%d users, %s words of %d bits", comparedUsers, meter.Count(segment.Count), segment.Bits),
		"Scheme", "A user's CPU", "× ours", "× ours with its method", "All servers' CPU", "× ours", "Upload", "Bytes a word", "Download to decrypt")
	var first meter.Round
	whole := h.work / time.Duration(h.weighing.rounds) // of all users
	for _, s := range schemes {
		r, err := repeat(s.sum, vectors[:s.users])
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if first.Sum == nil {
			first = r
		}
		if s.users < comparedUsers {
			s.name += fmt.Sprintf(", scaled from %d", s.users)
		}
		meter.Row(s.name, meter.Time(r.Users/comparedUsers), meter.Ratio(r.Users, first.Users), meter.Ratio(r.Users, whole), meter.Time(r.Servers), meter.Ratio(r.Servers, first.Servers),
			meter.Bytes(r.Upload), meter.Ratio(r.Upload, segment.Count), meter.Bytes(r.Download))
	}
	fmt.Printf("\nWith its method, a user spends %s on a round: reading the estimates, weighing, dither, encoding and masking. The estimates are %s.\n",
		meter.Time(whole/comparedUsers), meter.Bytes(h.weighing.down/h.weighing.rounds))
	return nil
}

// repeat returns median times for the whole crowd, and none from a wrong sum.
func repeat(sum func([][]int64) (meter.Round, error), vectors [][]int64) (r meter.Round, err error) {
	var users, servers []time.Duration
	want := meter.PlainSum(vectors)
	runtime.GC()
	for start := meter.CPU(); meter.CPU()-start < repeatFor; {
		if r, err = sum(vectors); err != nil || !slices.Equal(r.Sum, want) {
			return r, cmp.Or(err, errWrongSum)
		}
		users, servers = append(users, r.Users), append(servers, r.Servers)
	}
	r.Users, r.Servers = median(users)*comparedUsers/time.Duration(len(vectors)), median(servers)*comparedUsers/time.Duration(len(vectors))
	return r, nil
}

var errWrongSum = errors.New("the sum is wrong")

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
