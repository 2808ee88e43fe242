package mask

import (
	"crypto/rand"
	"math"
	mathrand "math/rand/v2"
	"slices"
)

const (
	// MaxDealtUsers keeps a deal, which the authority holds whole, to a few megabytes.
	MaxDealtUsers = 10_000
	// CloudSecrets is how many secrets the cloud is dealt, at most.
	CloudSecrets = 4
	// collusionBits: a third of the users can help the cloud open part of the
	// rest with a chance of at most 2^-collusionBits.
	collusionBits = 40
)

// Deal is every secret of a run whose authority leaves, after Li and Cao
// (ICNP 2012). Each secret is added by one user, and either subtracted by
// another or held by the cloud. So all the masks sum to the cloud's own.
//
// The users stand in a ring, in an order that only the authority knows. Each
// shares one secret with each of the next [Reach] users. Its one further
// secret goes to the cloud, for the first few users, or else to its neighbour.
type Deal struct {
	Positions []uint32 // each seat's place in the ring
	Secrets   []byte   // Reach+1 for each place
}

// Hand is one party's part of a deal: two runs of secrets, end to end.
type Hand struct{ Add, Subtract []byte }

// Reach is how many users ahead each user shares a secret with.
//
// A group's sum opens only if the cloud knows every secret between that group
// and the other honest users. That takes two stretches of the ring, each Reach
// long, made up wholly of colluders. If a third collude, the chance is under
// users²/2 · 3^(-2·Reach), and it is zero if there are not that many of them.
func Reach(users int) int {
	pairs := float64(users) * float64(users) / 2
	unlikely := int(math.Ceil((collusionBits + math.Log2(pairs)) / (2 * math.Log2(3))))
	return min(unlikely, users/3/2+1)
}

// NewDeal makes fresh secrets for exactly this many users.
func NewDeal(users int) *Deal {
	d := &Deal{Secrets: make([]byte, users*(Reach(users)+1)*SecretBytes)}
	rand.Read(d.Secrets)
	var seed [32]byte
	rand.Read(seed[:])
	for _, position := range mathrand.New(mathrand.NewChaCha8(seed)).Perm(users) {
		d.Positions = append(d.Positions, uint32(position))
	}
	return d
}

// secret is what the user at a place shares with the one this far ahead. At a
// distance of zero it is the further secret.
func (d *Deal) secret(position, distance int) []byte {
	users := len(d.Positions)
	at := (position+users)%users*(len(d.Secrets)/users) + distance*SecretBytes
	return d.Secrets[at : at+SecretBytes]
}

// User is the hand of the user in a seat.
func (d *Deal) User(seat int) (h Hand) {
	users, position := len(d.Positions), int(d.Positions[seat])
	for distance := range Reach(users) + 1 {
		h.Add = append(h.Add, d.secret(position, distance)...)
		if distance > 0 {
			h.Subtract = append(h.Subtract, d.secret(position-distance, distance)...)
		}
	}
	if behind := (position + users - 1) % users; behind >= CloudSecrets {
		h.Subtract = append(h.Subtract, d.secret(behind, 0)...)
	}
	return h
}

// Cloud is the hand whose mask is the sum of all the users' masks.
func (d *Deal) Cloud() (h Hand) {
	for position := range min(CloudSecrets, len(d.Positions)) {
		h.Add = append(h.Add, d.secret(position, 0)...)
	}
	return h
}

// Valid reports whether the hand is whole secrets, and masks anything at all.
func (h Hand) Valid() bool {
	return len(h.Add) > 0 && len(h.Add)%SecretBytes == 0 && len(h.Subtract)%SecretBytes == 0
}

// Mask adds the hand's mask for the round to w.
func (h Hand) Mask(r Round, w Words) {
	for secret := range slices.Chunk(h.Add, SecretBytes) {
		apply(extract(secret, r.Run), r, w, add)
	}
	for secret := range slices.Chunk(h.Subtract, SecretBytes) {
		apply(extract(secret, r.Run), r, w, subtract)
	}
}

// Key is the hand's mask over the first segments. The cloud's is the key to the round.
func (h Hand) Key(r Round, segments int) Words {
	key := r.Layout[:segments].New()
	h.Mask(r, key)
	return key
}
