package mpc

import (
	"slices"
	"sort"

	"github.com/soothsum/soothsum/internal/fixed"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

// backend is one server's side of one quantity's method.
type backend struct {
	party *share.Party
	setup *truth.Setup
	releases
	// noise has the secret of each of the server's two components.
	noise [2]noise.Secret
	// assumed is what a dry run takes the place of openings with.
	assumed assumption

	sizes [vec.Indexes]int
	// users has each one's stretch of rows. Nobody knows which user is which.
	users share.Stretches
	// values has each row's reading, and given a 1 in the column of its label.
	values, given *node
	// live marks the entries that belong to an index, unless all do.
	live, givenIn [vec.Indexes]*node

	// keys has each row's object, and numbers each kept object's.
	keys               share.Numbers
	numbers            *node
	sorted             *share.Sorted
	byListed, byObject groups
	// kept picks those of the listed objects' rows.
	kept func(listed share.Numbers, width int) share.Numbers
	// asked has the sums over objects that this round has asked for. underWay is done once the last round's are in.
	asked    []*node
	underWay *share.Task
	// packed has, for each index of objects, the sums that can still be joined by others.
	packed [vec.Indexes]*packedSums
}

// open is the only way in which a method reveals anything before its result. It shows all three some whole numbers from
// zero to most. A dry run takes each to be what it assumes.
func (b *backend) open(x share.Numbers, most, assumed int) []int {
	values := slices.Repeat([]int{assumed}, x.Len())
	for i, value := range x.OpenInts(0, int64(most)) {
		values[i] = int(value)
	}
	return values
}

// openSizes shuffles the uploads, and learns roughly how many readings each has. The heads go first, so that the rows
// beyond the longest upload's need not be moved.
func (b *backend) openSizes(s section, uploads share.Records) (shuffled share.Records) {
	users := b.setup.Users
	if b.budget != nil || s.kept(0) == s.rows { // with epsilon, even a rough size would need noise
		b.setSizes(slices.Repeat([]int{s.rows}, users))
		return uploads
	}
	order := uploads.Shuffle()
	heads := uploads.Cut(0, 1).In(order).Places(users, headBits, func(user int) int { return user })
	var sizes []int
	for _, head := range b.open(share.Number(heads), mostHead, headFor(b.assumed.readings)) {
		sizes = append(sizes, s.kept(head))
	}
	b.setSizes(sizes)
	return uploads.Cut(0, s.bytesFor(b.users.Longest())).In(order)
}

// setSizes takes each user's number of rows.
func (b *backend) setSizes(sizes []int) {
	users, ends, n := len(sizes), make([]int, len(sizes)), 0
	for user, size := range sizes {
		n += size
		ends[user] = n
	}
	b.users = share.Ending(ends)
	b.setup.Readings = b.users.Longest()
	b.sizes = [...]int{vec.Public: 1, vec.Everyone: 1, vec.User: users, vec.Answer: users * b.setup.Labels, vec.Submitted: n, vec.Reading: n}
}

// arrange drops most of the uploads' padding, and sorts the rows by object.
func (b *backend) arrange(s section, pool *pooling, uploads share.Records) {
	places := uploads.Places(b.users.Rows(), s.keyBits+s.valueBits, func(row int) int {
		user := sort.Search(b.users.Count(), func(user int) bool { return b.users.Start(user+1) > row })
		return user*s.bytesFor(b.users.Longest()) + s.bytesFor(row-b.users.Start(user))
	})
	b.party.Together(
		func() { b.group(pool.onShares(b, places[:s.keyBits])) },
		func() { b.readValues(places[s.keyBits:]) },
	)
	if pool.pools() {
		b.mergeRepeats(pool.decibels)
	}
}

func (b *backend) readValues(places []share.Bits) {
	labels := b.setup.Labels
	if labels == 0 {
		values := fixed.New(share.LongNumber(places).Plus(-(1 << (numberBits - 1))), numberBits, 0.5)
		b.values = b.known(shape{vec.Submitted, 1, -0.5, 0.5, 1}, values)
		return
	}
	// Any bits that are no other label's are the first's.
	others := make([]int, labels-1)
	for i := range others {
		others[i] = i + 1
	}
	columns, isLabel := make([]share.Numbers, labels), share.Equals(places, others...)
	b.party.Each(len(others), func(i int) { columns[others[i]] = isLabel[i].Number() })
	n := columns[1].Len()
	first, label := b.party.Zeros(n).Plus(1), b.party.Zeros(n)
	for _, l := range others {
		first, label = first.Sub(columns[l]), label.AddMultiple(float64(l), columns[l])
	}
	columns[0] = first
	b.given = b.known(shape{vec.Submitted, labels, 0, 1, 0}, fixed.Bits(share.SideBySide(n, columns...)))
	b.values = b.known(whole(vec.Submitted, labels-1), fixed.New(label, 0, float64(labels-1)))
}

// Values implements [vec.Backend].
func (b *backend) Values(index vec.Index) vec.Entries {
	switch index {
	case vec.Submitted:
		return b.multiply(b.values.shape, b.values, b.live[index])
	case vec.Reading: // Keep has masked them
		return b.values
	}
	labels := b.party.Public(b.sizes[index], func(i int) float64 { return float64(i % b.setup.Labels) })
	return b.known(b.values.over(index), fixed.New(labels, 0, b.values.high))
}

// Votes implements [vec.Backend].
func (b *backend) Votes(int) vec.Entries { return b.given }

func (b *backend) entries() int { return b.sizes[vec.Object] }

// Decide implements [vec.Backend].
func (b *backend) Decide(bit *vec.Vector) bool {
	switch {
	case isPublic(bit):
		return bit.Entries.(vec.Floats)[0] != 0
	case b.budget != nil: // the bit would cost privacy. It only says that nothing is kept, and the method can go on
		return false
	}
	b.assumed.undecided--
	return b.open(b.node(bit, vec.Everyone).get().Scaled(0), 1, int(vec.Bit(b.assumed.undecided < 0)))[0] == 1
}

// output has a heading and rounded findings, with zeros for the objects that are dead.
func (b *backend) output(head []float64, findings []*vec.Vector) share.Numbers {
	var nodes []*node
	for _, v := range findings {
		nodes = append(nodes, b.mask(b.node(v, v.Index)))
	}
	await(nodes)
	var columns []share.Numbers
	for _, n := range nodes {
		columns = append(columns, n.get().Scaled(0))
	}
	return share.Concat(b.party.Public(len(head), func(i int) float64 { return head[i] }), columns...)
}
