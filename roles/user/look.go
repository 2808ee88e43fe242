package user

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// Known is what the caller of [Look] has from before.
type Known struct {
	// Runs need not be fetched again.
	Runs map[wire.RunID][]byte
	// Outdated are runs whose upload was cut off, and is no longer what the user means to give. It is not completed.
	Outdated []wire.RunID
}

// Listing is what [Look] finds.
type Listing struct {
	Runs []Listed
	// Ended names the recurring tasks that have had their last window.
	Ended []string
}

// Listed is a run that is not over.
type Listed struct {
	Run []byte
	// Closed says that it takes no more uploads. Paused says that it will take them again when its cloud is back.
	Closed, Paused bool
	// Opened is zero if it is not known.
	Opened time.Time
}

// Look gives config.Store the outcomes that are ready, and lists the runs that are open or that hold an upload of the
// user's. It spends no invite, and sends only what a server lacks of an earlier upload.
func Look(ctx context.Context, config Config, device Device, known Known) (found Listing, err error) {
	s, err := newSession(config, device, readings.Together{})
	if err != nil {
		return found, err
	}
	defer s.HangUp()
	f := newFollower(s)
	if f.offers, _, err = f.probe(ctx, config.Invites[0], nil); err != nil {
		return found, err
	}
	for id, record := range f.ledger.runs {
		if err := f.lookAfter(ctx, id, record, slices.Contains(known.Outdated, id)); err != nil {
			return found, err
		}
	}
	if err := f.hearOthers(ctx); err != nil {
		return found, err
	}
	offered, err := f.listOffered(ctx, known.Runs)
	if err != nil {
		return found, err
	}
	others, err := f.listUnoffered(ctx, known.Runs)
	return Listing{Runs: append(offered, others...), Ended: f.offers.Ended}, err
}

// lookAfter collects a run that is awaited or, while it is open, confirms the upload.
func (f *follower) lookAfter(ctx context.Context, id wire.RunID, record *state.UserRun, isOutdated bool) error {
	if !record.Awaiting {
		return nil
	}
	f.Config.Join, f.recurs = record.Task, record.Recurring
	run, err := f.recall(id)
	if err != nil {
		return err
	}
	offer := offerOf(f.offers, id)
	if offer == nil {
		_, err := f.collectAll(ctx)
		if err != nil && f.ledger.runs[id].Finished {
			f.Config.Emit(run.noResult(err))
			return nil
		}
		return err
	}
	if uploader, awaits := run.uploader(); awaits && offer.CloudPresent && !offer.Closed && !isOutdated {
		err = uploader.Confirm(ctx, offer)
	}
	if isTransient(err) || errors.Is(err, wire.ErrAnotherRun) { // the next look asks again
		return nil
	}
	return err
}

func (f *follower) listOffered(ctx context.Context, known map[wire.RunID][]byte) (found []Listed, err error) {
	for _, offer := range f.offers.Offers {
		id, err := wire.ParseRunID(offer.Run)
		record, encoded := f.ledger.runs[id], known[id]
		if record.GetFinished() || offer.Closed && !record.GetAwaiting() {
			continue
		}
		if err == nil && encoded == nil {
			_, encoded, err = f.probe(ctx, f.Config.Invites[0], id[:])
		}
		switch {
		case errors.Is(err, wire.ErrAnotherRun): // it has closed meanwhile
			continue
		case err != nil:
			return nil, err
		case sha256.Sum256(encoded) != id:
			return nil, errAnotherAnswer
		}
		listed := Listed{Run: encoded, Closed: offer.Closed, Paused: !offer.Closed && !offer.CloudPresent}
		if offer.Opened != 0 {
			listed.Opened = time.Unix(0, offer.Opened)
		}
		found = append(found, listed)
	}
	return found, nil
}

// listUnoffered finds the known runs that are not over, though the authority no longer offers them. It offers a run
// whose cloud is away only to those who have joined it, but it describes that run to any member.
func (f *follower) listUnoffered(ctx context.Context, known map[wire.RunID][]byte) (found []Listed, err error) {
	for id, encoded := range known {
		record := f.ledger.runs[id]
		if offerOf(f.offers, id) != nil || record.GetFinished() {
			continue
		}
		if record.GetAwaiting() { // the other authority has yet to finish it
			found = append(found, Listed{Run: encoded, Closed: true})
			continue
		}
		_, _, err := f.probe(ctx, f.Config.Invites[0], id[:])
		if err == nil {
			found = append(found, Listed{Run: encoded, Paused: true})
		} else if !errors.Is(err, wire.ErrAnotherRun) {
			return nil, err
		}
	}
	return found, nil
}

// hearOthers asks the other authorities about any run that the first says used up no reading, since it takes the word of all.
func (f *follower) hearOthers(ctx context.Context) error {
	for _, invite := range f.Config.Invites[1:] {
		awaited := slices.ContainsFunc(f.offers.Unopened, func(run []byte) bool {
			given, _ := f.ledger.store.Get(givenKey(run)) // hearUnopened has just read it
			return given != nil
		})
		if !awaited {
			break
		}
		if _, _, err := f.probe(ctx, invite, nil); err != nil && !errors.Is(err, wire.ErrGaveUp) { // or else the next look asks again
			return err
		}
	}
	return nil
}

// probe asks for an authority's offers and, if run is not nil, for that run's terms.
func (s *session) probe(ctx context.Context, invite wire.Invite, run []byte) (offers *wire.Offers, encoded []byte, err error) {
	err = s.greet(ctx, invite, true, func(c *application) error {
		err := s.awaitOffers(c, time.Time{}, "", func(heard *wire.Offers) bool { offers = heard; return true })
		if err == nil && run != nil {
			encoded, err = s.downloadOn(c, &wire.ToAuthority{Kind: &wire.ToAuthority_Describe{Describe: run}})
		}
		return err
	})
	return offers, encoded, err
}
