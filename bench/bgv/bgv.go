// Package bgv sums vectors with Lattigo's multiparty BGV: users encrypt under a
// collective key, the cloud adds, and every holder of the key helps decrypt.
package bgv

import (
	"slices"

	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/multiparty"
	"github.com/tuneinsight/lattigo/v6/ring"
	"github.com/tuneinsight/lattigo/v6/schemes/bgv"
	"github.com/tuneinsight/lattigo/v6/utils/buffer"
	"github.com/tuneinsight/lattigo/v6/utils/sampling"

	"github.com/soothsum/soothsum/bench/meter"
)

// Holders says who shares the secret key.
type Holders int

const (
	// Users need trust no server, but must all stay to decrypt.
	Users Holders = iota
	// TwoServers must not collude, like Soothsum's cloud and authority.
	TwoServers
)

const (
	// logDegree is the smallest ring whose 128-bit secure modulus, of 109 bits,
	// holds a word and the flooding noise.
	logDegree = 12
	// floodSigma hides a holder's key in its decryption share.
	floodSigma = 1 << 50
)

// Scheme is a collective key and reusable memory. Making it is not counted.
type Scheme struct {
	holders   Holders
	params    bgv.Parameters
	secrets   []*rlwe.SecretKey
	noSecret  *rlwe.SecretKey
	encoder   *bgv.Encoder
	encryptor *rlwe.Encryptor
	decryptor *rlwe.Decryptor
	switching multiparty.KeySwitchProtocol
	wire      []byte
}

// New makes a key for sums that fit signed words of this many bits.
func New(holders Holders, users, bits int) *Scheme {
	primes := ring.NewNTTFriendlyPrimesGenerator(uint64(bits), 2<<logDegree)
	params := must(bgv.NewParametersFromLiteral(bgv.ParametersLiteral{LogN: logDegree, LogQ: []int{55, 54}, PlaintextModulus: must(primes.NextUpstreamPrime())}))
	s := &Scheme{holders: holders, params: params, noSecret: rlwe.NewSecretKey(params), encoder: bgv.NewEncoder(params)}
	if holders == TwoServers {
		users = 2
	}
	keygen := multiparty.NewPublicKeyGenProtocol(params)
	common, share, shares := keygen.SampleCRP(must(sampling.NewPRNG())), keygen.AllocateShare(), keygen.AllocateShare()
	for range users {
		secret := rlwe.NewKeyGenerator(params).GenSecretKeyNew()
		keygen.GenShare(secret, common, &share)
		keygen.AggregateShares(shares, share, &shares)
		s.secrets = append(s.secrets, secret)
	}
	public := rlwe.NewPublicKey(params)
	keygen.GenPublicKey(shares, common, public)
	s.encryptor, s.decryptor = rlwe.NewEncryptor(params, public), rlwe.NewDecryptor(params, s.noSecret)
	s.switching = must(multiparty.NewKeySwitchProtocol(params, ring.DiscreteGaussian{Sigma: floodSigma, Bound: 6 * floodSigma}))
	s.wire = make([]byte, bgv.NewCiphertext(params, 1, params.MaxLevel()).BinarySize())
	return s
}

// Sum takes the vectors a ciphertext's length at a time, so that all work stays in the cache.
func (s *Scheme) Sum(vectors [][]int64) (r meter.Round) {
	for at := 0; at < len(vectors[0]); at += s.params.N() {
		end := min(at+s.params.N(), len(vectors[0]))
		r.Sum = slices.Concat(r.Sum, s.decrypt(&r, s.encryptAndAdd(&r, vectors, at, end))[:end-at])
	}
	return r
}

func (s *Scheme) encryptAndAdd(r *meter.Round, vectors [][]int64, at, end int) *rlwe.Ciphertext {
	level, polynomials := s.params.MaxLevel(), s.params.RingQ()
	plain, sent := bgv.NewPlaintext(s.params, level), bgv.NewCiphertext(s.params, 1, level)
	sum := bgv.NewCiphertext(s.params, 1, level)
	plain.IsBatched = false // a sum needs no slots, which saves a transform
	for _, vector := range vectors {
		meter.Add(&r.Users, func() {
			check(s.encoder.Encode(vector[at:end], plain))
			check(s.encryptor.Encrypt(plain, sent))
			must(sent.WriteTo(buffer.NewBuffer(s.wire)))
		})
		meter.Add(&r.Servers, func() {
			check(sent.UnmarshalBinary(s.wire))
			for i, part := range sum.Value {
				polynomials.Add(part, sent.Value[i], part)
			}
		})
	}
	*sum.MetaData = *sent.MetaData
	r.Upload += sent.BinarySize()
	return sum
}

func (s *Scheme) decrypt(r *meter.Round, sum *rlwe.Ciphertext) []int64 {
	share, shares := s.switching.AllocateShare(sum.Level()), s.switching.AllocateShare(sum.Level())
	holders := &r.Servers
	if s.holders == Users {
		holders, r.Upload, r.Download = &r.Users, r.Upload+share.BinarySize(), r.Download+sum.Value[1].BinarySize()
	}
	for _, secret := range s.secrets {
		meter.Add(holders, func() {
			s.switching.GenShare(secret, s.noSecret, sum, &share)
			must(share.WriteTo(buffer.NewBuffer(s.wire)))
		})
		meter.Add(&r.Servers, func() {
			check(share.UnmarshalBinary(s.wire))
			check(s.switching.AggregateShares(shares, share, &shares))
		})
	}
	words := make([]int64, s.params.N())
	meter.Add(&r.Servers, func() {
		s.switching.KeySwitch(sum, shares, sum)
		check(s.encoder.Decode(s.decryptor.DecryptNew(sum), words))
	})
	return words
}

// check panics: with fixed parameters and no input, an error is a bug here.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
