package mask

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"runtime"
	"sync"
)

const (
	// SecretBytes is the size of one secret.
	SecretBytes = 32
	// SubsetSecrets is how many secrets each user is dealt: the paper's c.
	SubsetSecrets = 4
)

// Subset is one user's secrets for one run. Only that user and the authority
// ever hold it.
type Subset [SubsetSecrets * SecretBytes]byte

// NewSubset deals fresh secrets.
func NewSubset() (s Subset) {
	rand.Read(s[:])
	return s
}

// Round names the one message that a mask may cover. Users that were told
// different things have different digests, and their sum stays noise.
type Round struct {
	Run    [32]byte
	Number int
	Digest [32]byte // of the announcement
	// Layout is bound in too: a key that carried between other bits would show
	// where uploads had wrapped round.
	Layout Layout
}

// Masker is a user's secrets: a [Subset], or a [Hand] of dealt keys. It masks
// the round's whole layout, or as many of its segments as it is given.
type Masker interface{ Mask(Round, Words) }

var (
	zeros  [blockBytes]byte
	blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}
)

// Mask adds the subset's mask for the round to w.
func (s *Subset) Mask(r Round, w Words) { apply(extract(s[:], r.Run), r, w, add) }

// Extracted is what HKDF's first step makes of some secrets, for one run. That step is a third of a short mask's cost,
// so an authority takes it once and not in every round.
type Extracted []byte

// Extract takes that step for each subset.
func Extract(run [32]byte, subsets ...*Subset) (all []Extracted) {
	for _, s := range subsets {
		all = append(all, extract(s[:], run))
	}
	return all
}

func extract(secret []byte, run [32]byte) Extracted {
	extracted, err := hkdf.Extract(sha256.New, secret, run[:])
	if err != nil {
		panic(err) // only for a secret that is too short for FIPS
	}
	return extracted
}

// apply combines w with a secret's keystream for the round, a block at a time.
func apply(secret Extracted, r Round, w Words, op operation) {
	stream := keystream(secret, r)
	block := blocks.Get().(*[blockBytes]byte)
	defer blocks.Put(block)
	for at, tops := range r.Layout.blocks() {
		if at == len(w) {
			break
		}
		stream.XORKeyStream(block[:], zeros[:len(tops)*limbBytes])
		op(w[at:], block[:], tops)
	}
}

func keystream(secret Extracted, r Round) cipher.Stream {
	info := binary.BigEndian.AppendUint64([]byte("soothsum mask"), uint64(r.Number))
	info = append(info, r.Digest[:]...)
	for _, s := range r.Layout {
		info = append(binary.BigEndian.AppendUint32(info, uint32(s.Count)), byte(s.Bits))
	}
	key, err := hkdf.Expand(sha256.New, secret, string(info), 32)
	if err != nil {
		panic(err) // only for a length that HKDF cannot give
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // only for a length that AES does not take
	}
	// The key serves this one stream, so the counter can start at zero.
	return cipher.NewCTR(block, zeros[:aes.BlockSize])
}

// Key is the sum of the subsets' masks over the first segments: what the cloud
// subtracts from the sum of exactly those users' uploads. It uses every core.
// The subsets must have been extracted for the round's run.
func Key(subsets []Extracted, r Round, segments int) Words {
	layout := r.Layout[:segments]
	parts := make([]Words, max(1, min(runtime.GOMAXPROCS(0), len(subsets))))
	var workers sync.WaitGroup
	for p := range parts {
		workers.Go(func() {
			parts[p] = layout.New()
			for i := p; i < len(subsets); i += len(parts) {
				apply(subsets[i], r, parts[p], add)
			}
		})
	}
	workers.Wait()
	for _, part := range parts[1:] {
		layout.Add(parts[0], part)
	}
	return parts[0]
}
