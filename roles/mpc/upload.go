package mpc

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/wire"
)

// An upload is a user's bits under the XOR of three streams, one for each component. Server i is sent the seeds of
// components i and i+1, so any one server lacks one stream. The user signs a statement of the seeds' hashes and of all
// that it sends.

type seed [32]byte

var kem = hpke.DHKEM(ecdh.X25519())

// componentsOf are the two that a server holds.
func componentsOf(server int) [2]int { return [2]int{server, (server + 1) % Servers} }

// binding ties a stream, a hash or a seal to one statement's run, user and counter, and to the number of its component
// or server. Otherwise another user could submit a copy of an upload that it cannot read.
func binding(purpose string, s *wire.UploadStatement, number int) []byte {
	return fmt.Appendf(nil, "soothsum %s %x %x %d %d ", purpose, s.Run, s.Holder, s.Counter, number)
}

func digest(parts ...[]byte) []byte {
	sum := sha256.Sum256(slices.Concat(parts...))
	return sum[:]
}

func (own seed) hash(s *wire.UploadStatement, component int) []byte {
	return digest(binding("seed", s, component), own[:])
}

// mask XORs the seed's stream into an upload's bits.
func (own seed) mask(s *wire.UploadStatement, component int, bits []byte) {
	block, _ := aes.NewCipher(digest(binding("stream", s, component), own[:])) // the key has 32 bytes
	cipher.NewCTR(block, make([]byte, aes.BlockSize)).XORKeyStream(bits, bits)
}

func uploadHash(maskedHash []byte, seals [][]byte) []byte {
	return digest(wire.Marshal(&wire.UploadEntry{MaskedHash: maskedHash, Seals: seals}))
}

func seal(key hpke.PublicKey, info, plain []byte) ([]byte, error) {
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), info, plain)
}

// NewUpload masks and seals the bits of a statement that has its run, holder and counter, and completes that but for
// its signature.
func NewUpload(s *wire.UploadStatement, bits []byte, keys [Servers]hpke.PublicKey) (seals [][]byte, err error) {
	var seeds [Servers]seed
	for component := range seeds {
		rand.Read(seeds[component][:])
		seeds[component].mask(s, component, bits)
		s.SeedHashes = append(s.SeedHashes, seeds[component].hash(s, component))
	}
	for server, key := range keys {
		held := componentsOf(server)
		sealed, err := seal(key, binding("seal", s, server), slices.Concat(seeds[held[0]][:], seeds[held[1]][:]))
		if err != nil {
			return nil, err
		}
		seals = append(seals, sealed)
	}
	s.UploadHash = uploadHash(digest(bits), seals)
	return seals, nil
}

func isUpload(s *wire.UploadStatement) bool { return s.GetUploadHash() != nil }

// supersedes reports whether one of a user's statements voids another. Two with one counter void each other.
func supersedes(later, earlier *wire.UploadStatement) bool {
	return bytes.Equal(later.GetHolder(), earlier.GetHolder()) && later.GetCounter() >= earlier.GetCounter() && !proto.Equal(later, earlier)
}

// checkStatement accepts only one for this run that a ticket's holder has signed.
func (r *Run) checkStatement(s *wire.UploadStatement, holder peer.ID) error {
	switch {
	case !bytes.Equal(s.GetRun(), r.ID[:]), peer.ID(s.Holder) != holder, !r.Signatures.Statement(s):
		return errors.New("the statement is not signed by the tickets' holder, for this run")
	case s.Counter == 0, isUpload(s) && len(s.SeedHashes) != Servers:
		return errors.New("the statement is malformed")
	}
	return nil
}

// checkEntry accepts only an upload that the holder of two tickets has signed for.
func (r *Run) checkEntry(entry *wire.UploadEntry) error {
	holder := peer.ID(entry.GetStatement().GetHolder())
	if err := r.CheckTickets(entry.GetTickets(), holder); err != nil {
		return fmt.Errorf("the upload's tickets are refused: %s", err.Error()) // as a cause, another run's would end this one
	}
	if err := r.checkStatement(entry.Statement, holder); err != nil {
		return err
	}
	if len(entry.Seals) != Servers || !bytes.Equal(entry.Statement.UploadHash, uploadHash(entry.MaskedHash, entry.Seals)) {
		return errors.New("the upload is not the one that its user signed for")
	}
	return nil
}

// A sealer is a server with its sealing key, which it makes for one run and erases at the end. With a lasting key, a
// cloud that kept the uploads could read them after any later theft.
type sealer struct {
	server int
	key    hpke.PrivateKey
	signed *wire.SealingKey
}

// newSealer takes up the saved key, or else makes one and saves it.
func newSealer(run *Run, server int, identity crypto.PrivKey, saved []byte, save func([]byte)) (s *sealer, err error) {
	s = &sealer{server: server}
	if saved != nil {
		s.key, err = kem.NewPrivateKey(saved)
	} else if s.key, err = kem.GenerateKey(); err == nil {
		saved, err = s.key.Bytes()
		save(saved)
	}
	if err != nil {
		return nil, err
	}
	s.signed = &wire.SealingKey{Run: run.ID[:], Key: s.key.PublicKey().Bytes()}
	s.signed.Signature, err = wire.Signature(identity, s.signed)
	return s, err
}

// sealingKey accepts only one that a server has signed for this run.
func (r *Run) sealingKey(server int, signed *wire.SealingKey) (hpke.PublicKey, error) {
	if !bytes.Equal(signed.GetRun(), r.ID[:]) || !wire.IsSignedBy(r.server(server), signed) {
		return nil, errors.New("a server's sealing key is not signed for this run")
	}
	return kem.NewPublicKey(signed.Key)
}

// open gives some components' seeds, if they are what was sealed and match the statement's hashes.
func (s *sealer) open(statement *wire.UploadStatement, info, sealed []byte, components ...int) (seeds []seed, ok bool) {
	plain, err := hpke.Open(s.key, hpke.HKDFSHA256(), hpke.AES256GCM(), info, sealed)
	if err != nil || len(plain) != len(components)*len(seed{}) {
		return nil, false
	}
	for i, component := range components {
		seeds = append(seeds, seed(plain[i*len(seed{}):]))
		if !bytes.Equal(seeds[i].hash(statement, component), statement.SeedHashes[component]) {
			return nil, false
		}
	}
	return seeds, true
}

// seeds are the server's two of an entry that has been checked.
func (s *sealer) seeds(entry *wire.UploadEntry) (_ []seed, ok bool) {
	held := componentsOf(s.server)
	return s.open(entry.Statement, binding("seal", entry.Statement, s.server), entry.Seals[s.server], held[:]...)
}
