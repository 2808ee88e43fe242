package share

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"

	"github.com/soothsum/soothsum/internal/field"
)

// Digest is a SHA-256.
type Digest = [sha256.Size]byte

// Seed is a secret that a stream is made from.
type Seed = [32]byte

// digestOf is for a purpose whose parts have fixed lengths, but for the last.
func digestOf(purpose string, parts ...[]byte) Digest {
	h := sha256.New()
	h.Write([]byte("soothsum " + purpose + "\n"))
	for _, part := range parts {
		h.Write(part)
	}
	return Digest(h.Sum(nil))
}

// keys are a pair's. Both ends can draw from each.
type keys struct {
	// mine is for this server's messages, and theirs for those of the other end.
	mine, theirs key
	// common is for orders and seeds.
	common stream
}

// tossKeys gives each pair keys that neither could choose, or know while the agenda could still change.
func (p *Party) tossKeys(agenda Digest, random io.Reader) {
	for _, theirs := range p.tell([sides][]byte{agenda[:], agenda[:]}, [sides]int{len(agenda), len(agenda)}) {
		p.require(bytes.Equal(theirs, agenda[:]), "the servers differ on the run, the attempt, the uploads or the version")
	}

	// A commitment names its sender and its pair, or a server could pass one neighbour's on to the other.
	commit := func(sender, side int, secret []byte) []byte {
		commitment := digestOf("commitment", agenda[:], []byte{byte(sender), byte(p.component(side))}, secret)
		return commitment[:]
	}
	var secrets, commitments [sides][]byte
	for side := range sides {
		secrets[side] = make([]byte, len(Seed{}))
		if _, err := io.ReadFull(random, secrets[side]); err != nil {
			p.Stop(err)
		}
		commitments[side] = commit(p.server, side, secrets[side])
	}
	promised := p.tell(commitments, [sides]int{len(Digest{}), len(Digest{})})
	revealed := p.tell(secrets, [sides]int{len(Seed{}), len(Seed{})})

	for side, l := range p.links {
		p.require(bytes.Equal(commit(l.peer, side, revealed[side]), promised[side]), "a key is not the one that was promised")
		var both [sides][]byte // in the same order at both ends
		both[side], both[1-side] = secrets[side], revealed[side]
		derive := func(use int) key {
			return newKey(digestOf("key", agenda[:], []byte{byte(p.component(side)), byte(use)}, both[0], both[1]))
		}
		l.keys = keys{mine: derive(side), theirs: derive(1 - side), common: derive(sides).stream(0)}
	}
}

// CommonSeeds are fresh, one for each of the server's two components. The other holder draws the same.
func (p *Party) CommonSeeds() (seeds [sides]Seed) {
	for side := 0; side < sides && !p.isDry; side++ {
		p.links[side].common.read(seeds[side][:])
	}
	return seeds
}

// A key gives an AES-CTR stream.
type key struct{ cipher.Block }

func newKey(seed Seed) key {
	block, _ := aes.NewCipher(seed[:]) // a seed has a length that AES takes
	return key{block}
}

// stream is one stretch of the key's. No two stretches overlap, so they can be drawn from at once.
func (k key) stream(stretch uint64) stream { return k.streamFrom(stretch, 0) }

// streamFrom skips so many of a stretch's blocks. Each makes one number.
func (k key) streamFrom(stretch uint64, block int) stream {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:], stretch)
	binary.BigEndian.PutUint64(counter[8:], uint64(block))
	return stream{cipher.NewCTR(k.Block, counter[:])}
}

// numbers are those that begin the key's first stretch.
func (k key) numbers(random []field.Element) {
	inStretches(len(random), func(part span) { k.streamFrom(0, part.from).numbers(part.of(random)) })
}

type stream struct{ cipher.Stream }

var zeros [4 << 10]byte

func (s stream) read(random []byte) {
	for part := range slices.Chunk(random, len(zeros)) {
		s.XORKeyStream(part, zeros[:len(part)])
	}
}

func (s stream) numbers(random []field.Element) {
	buffer := spareBytes.borrow(len(zeros))
	defer spareBytes.giveBack(buffer)
	for part := range slices.Chunk(random, len(zeros)/field.Bytes) {
		s.read((*buffer)[:len(part)*field.Bytes])
		field.Decode(part, *buffer)
	}
}
