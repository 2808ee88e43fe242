package rounds_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/remedy"
	backend "github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/roles/rounds"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func TestSeveralAuthoritiesGiveTheSameResult(t *testing.T) {
	crowd := newCrowd(8, 20, seesAll)
	for _, terms := range []*task.Task{newTask(20), newTask(20, dealt(8))} {
		w := newWorld(t, newAuthority(), terms, crowd, newAuthority(), newAuthority()).play()
		wantUndisturbed(t, w.result, terms, crowd)
		if receipt := must(wire.ParseReceipt(w.players[0].outcome.Result.Receipt)); len(receipt.Authorities) != 3 || w.verify(w.run.Authorities...) != nil {
			t.Errorf("the receipt is %s", receipt.JSON())
		}
	}
}

// subsetsOn is every subset in an authority's folder, whoever it was dealt to.
func subsetsOn(d rolestest.Disk) (subsets []*mask.Subset) {
	for _, record := range d.Load("") {
		if strings.Contains(record.Key, "/subset/") {
			subsets = append(subsets, (*mask.Subset)(record.Value))
		}
	}
	return subsets
}

func TestOneHonestAuthorityIsEnough(t *testing.T) {
	crowd := newCrowd(6, 4, seesAll)
	w := newWorld(t, newAuthority(), newTask(4), crowd, newAuthority(), newAuthority()).play()
	upload := w.view.uploads[0][0]
	round := mask.Round{Run: w.run.ID, Digest: [32]byte(w.view.requests[0].Digest), Layout: w.layout(0)}
	plain := w.plainOpening(w.players[0])

	// opens tries every subset of each stolen folder, and then every key that the cloud was given.
	var opens func(w mask.Words, stolen []*authority, keys []mask.Words) bool
	opens = func(words mask.Words, stolen []*authority, keys []mask.Words) bool {
		if len(stolen) == 0 {
			return bytes.Equal(words, plain) || head(words) == 1 || slices.ContainsFunc(keys, func(key mask.Words) bool { return head(words)-head(key) == 1 })
		}
		stolen[0].restart()
		return slices.ContainsFunc(subsetsOn(stolen[0].Disk), func(subset *mask.Subset) bool {
			rest := slices.Clone(words)
			round.Layout.Subtract(rest, mask.Key(mask.Extract(round.Run, subset), round, len(round.Layout)))
			return opens(rest, stolen[1:], keys)
		})
	}
	if !opens(upload, w.authorities, nil) {
		t.Error("with every authority's state, the cloud should open the upload")
	}
	for honest := range w.authorities {
		if opens(upload, slices.Delete(slices.Clone(w.authorities), honest, honest+1), w.view.keys) {
			t.Errorf("the cloud opened an upload without authority %d", honest)
		}
	}
}

func TestEachAuthorityHoldsToItsOwnRules(t *testing.T) {
	crowd, wary := newCrowd(9, 3, seesAll), newAuthority()
	wary.End(newWorld(t, wary, newTask(3), crowd).play().run.ID)
	w := newWorld(t, newAuthority(), newTask(3), crowd[:8], wary).play()
	wantError(t, w.failure, "this is a rerun")

	w = newWorld(t, newAuthority(), newTask(3), crowd, newAuthority())
	opening := w.run.Plan.NewCloud(9, backend.Seed{})
	_, err := w.authorities[1].key(w.run.ID, rounds.NewKeyRequest(&wire.Announcement{Digest: make([]byte, 32)}, opening.Layout(), []uint32{0, 1, 2, 3}, nil))
	wantError(t, err, "min_users is 5")
	check(t, w.cloud.Join(w.now, []uint32{0, 7}, 0))
	wantError(t, w.cloud.Join(w.now, []uint32{1, 7}, 0), "already been shown with others")
}

// Each partner runs an authority, which is also its own network's bootstrap node.
func TestPartnersWithAnAuthorityEach(t *testing.T) {
	terms, crowd := newTask(6), newCrowd(5, 6, seesAll)
	first, second := &site{t: t, dir: t.TempDir()}, &site{t: t, dir: t.TempDir()}
	first.startAuthority()
	second.startAuthority()
	config, configs := first.cloudConfig(terms, 5), first.userConfigs(terms, crowd)
	config.Invites, config.Listen = append(config.Invites, second.invites(wire.Cloud, 1)...), nil
	c := first.startCloud(config)

	err := first.startUsers(configs[0])[0].Wait()
	wantError(t, err, "has 2 authorities, and needs an invite from each: there is none from "+config.Invites[1].Authority.String())
	wantRemedy(t, err, remedy.Invite, "")
	for k, invite := range second.invites(wire.User, 5) {
		if configs[k].Invites = append(slices.Clone(configs[k].Invites), invite); k > 2 {
			slices.Reverse(configs[k].Invites)
		}
	}
	rolestest.Succeed(t, append(first.startUsers(configs...), c)...)
	wantUndisturbed(t, c.Result(), terms, crowd)

	// A cloud cannot leave out the one authority that a user trusts.
	first.startCloud(first.cloudConfig(newTask(7), 5))
	wantError(t, first.startUsers(configs[0])[0].Wait(), "does not have the authority "+config.Invites[1].Authority.String())
}

func TestAReceiptHoldsOnlyForItsResultAndItsSigners(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(3), newCrowd(7, 3, seesAll), newAuthority()).leaveAt(2, 0).play()
	for reason, forge := range map[string]func(*wire.Receipt){
		"does not match":      func(r *wire.Receipt) { r.Authorities = r.Authorities[:1] },
		"has been changed":    func(r *wire.Receipt) { r.Task = "another" },
		"says 70 users and":   func(r *wire.Receipt) { r.Cloud.Cohort = 70; r.Cloud = must(r.Sign(w.identity, r.Cloud)) },
		"users and 99 rounds": func(r *wire.Receipt) { r.Cloud.Rounds = 99; r.Cloud = must(r.Sign(w.identity, r.Cloud)) },
	} {
		receipt := must(wire.ParseReceipt(w.result.Receipt))
		forge(receipt)
		_, err := wire.ParseReceipt(receipt.JSON())
		wantError(t, err, reason)
	}
	wantError(t, w.verify(newPeerID()), "did not sign")
	w.result.Truths[1].Value++
	wantError(t, w.verify(), "not the one that the cloud signed")

	last := proto.CloneOf(w.view.requests[len(w.view.requests)-1])
	last.Round++
	_, err := w.authorities[1].key(w.run.ID, last)
	wantError(t, err, "has had its receipt")
}
