package mask

import (
	"math/big"
	"math/bits"
	"slices"
	"testing"
)

func TestDealtMasksSumToTheClouds(t *testing.T) {
	for _, users := range []int{2, 3, 4, 5, 6, 7, 20, 101, 300, 2000} {
		deal, round := NewDeal(users), Round{Number: 3, Layout: Layout{{5, 13}, {3, 64}}}
		sum := round.Layout.New()
		adders, takers := map[string]int{}, map[string]int{}
		count := func(in map[string]int, secrets []byte) {
			for secret := range slices.Chunk(secrets, SecretBytes) {
				in[string(secret)]++
			}
		}
		count(takers, deal.Cloud().Add)
		for seat := range users {
			hand := deal.User(seat)
			hand.Mask(round, sum)
			count(adders, hand.Add)
			count(takers, hand.Subtract)
		}
		if key := deal.Cloud().Key(round, 2); !slices.Equal(sum, key) || slices.Max(key) == 0 {
			t.Errorf("%d users: the masks do not sum to the cloud's key", users)
		}
		// K·c secrets, each added by one party and taken off by one.
		for secret, n := range adders {
			if n != 1 || takers[secret] != 1 || len(adders) != users*(Reach(users)+1) {
				t.Fatalf("%d users: of %d secrets, one is added %d times and taken off %d", users, len(adders), n, takers[secret])
			}
		}
	}
}

// groups counts the sets of honest users whose sums the cloud can open, given
// its own secrets and the colluders'. It goes by the hands alone.
func groups(hands []Hand, colludes func(seat int) bool) (n int) {
	holders := map[string][]int{}
	for seat, hand := range hands {
		for secret := range slices.Chunk(slices.Concat(hand.Add, hand.Subtract), SecretBytes) {
			holders[string(secret)] = append(holders[string(secret)], seat)
		}
	}
	group := make([]int, len(hands))
	for seat := range group {
		group[seat] = seat
	}
	root := func(seat int) int {
		for group[seat] != seat {
			seat = group[seat]
		}
		return seat
	}
	// A secret that only two honest users know ties their uploads together.
	for _, pair := range holders {
		if len(pair) == 2 && !colludes(pair[0]) && !colludes(pair[1]) {
			group[root(pair[0])] = root(pair[1])
		}
	}
	for seat := range group {
		if !colludes(seat) && root(seat) == seat {
			n++
		}
	}
	return n
}

func hands(deal *Deal) (all []Hand) {
	for seat := range deal.Positions {
		all = append(all, deal.User(seat))
	}
	return all
}

func TestNoThirdOfASmallCrowdCanSplitTheRest(t *testing.T) {
	for users := 2; users <= 15; users++ {
		all := hands(NewDeal(users))
		for set := range uint(1) << users {
			if bits.OnesCount(set) <= users/3 && groups(all, func(seat int) bool { return set>>seat&1 == 1 }) != 1 {
				t.Fatalf("%d users: colluders %b split the rest", users, set)
			}
		}
	}
}

// Splitting a large crowd takes two stretches of Reach colluders, and no less.
func TestWhatItTakesToSplitALargeCrowd(t *testing.T) {
	const users = 200
	deal, reach := NewDeal(users), uint32(Reach(users))
	all := hands(deal)
	stretches := func(first, second uint32) func(int) bool {
		return func(seat int) bool {
			position := deal.Positions[seat]
			return position < first || position >= 100 && position < 100+second
		}
	}
	if groups(all, stretches(0, 0)) != 1 || groups(all, stretches(60, reach-1)) != 1 || groups(all, stretches(reach, reach)) != 2 {
		t.Error("the ring does not hold together as Reach says")
	}
	if slices.IsSorted(deal.Positions) || slices.Equal(deal.Positions, NewDeal(users).Positions) {
		t.Error("users could choose their places in the ring")
	}
}

func TestTheChanceOfASplitIsAsStated(t *testing.T) {
	limit := big.NewRat(1, 1<<40)
	for users := 2; users <= MaxDealtUsers; users += 1 + users/50 {
		// Each pair of stretches, times the exact chance that all its places collude.
		chance := big.NewRat(int64(users*(users-1)/2), 1)
		for place := range 2 * Reach(users) {
			chance.Mul(chance, big.NewRat(int64(max(users/3-place, 0)), int64(max(users-place, 1))))
		}
		if chance.Cmp(limit) > 0 {
			t.Errorf("%d users: the chance is %s", users, chance.FloatString(15))
		}
	}
}
