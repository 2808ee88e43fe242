// Package paillier is threshold Paillier encryption with a trusted dealer, as a
// baseline to measure. It is not for use: it runs in variable time, proves
// nothing about a decryption, and does not ask for safe primes.
package paillier

import (
	"crypto/rand"
	"math/big"
)

var one = big.NewInt(1)

// Primes are the factors of a modulus.
type Primes struct{ P, Q *big.Int }

// PaperPrimes make the 128-bit modulus of the paper's experiment.
func PaperPrimes() Primes {
	return Primes{new(big.Int).SetUint64(15900608684421836191), new(big.Int).SetUint64(17374055105574471319)}
}

// NewPrimes makes a modulus of the given size.
func NewPrimes(bits int) Primes {
	p, _ := rand.Prime(rand.Reader, bits/2) // it fails only below two bits
	q, _ := rand.Prime(rand.Reader, bits/2)
	return Primes{p, q}
}

// Key is the public key. Its generator is n+1, which is the quickest.
type Key struct {
	n, nn *big.Int
	delta *big.Int // parties!, which makes every Lagrange coefficient whole
}

// Share is one party's part of the private key.
type Share struct {
	Party  int // from 1
	secret *big.Int
}

// Deal shares the private key so that any threshold of the parties can decrypt.
func Deal(primes Primes, parties, threshold int) (*Key, []Share) {
	n := new(big.Int).Mul(primes.P, primes.Q)
	key := &Key{n: n, nn: new(big.Int).Mul(n, n), delta: new(big.Int).MulRange(1, int64(parties))}
	phi := new(big.Int).Mul(new(big.Int).Sub(primes.P, one), new(big.Int).Sub(primes.Q, one))
	order := new(big.Int).Mul(n, phi)

	// The exponent is 0 modulo φ and 1 modulo n, so it strips a ciphertext's randomness.
	polynomial := []*big.Int{new(big.Int).Mul(phi, new(big.Int).ModInverse(phi, n))}
	for len(polynomial) < threshold {
		polynomial = append(polynomial, below(order))
	}
	shares := make([]Share, parties)
	for i := range shares {
		at, value := big.NewInt(int64(i+1)), new(big.Int)
		for degree := threshold - 1; degree >= 0; degree-- {
			value.Mul(value, at).Add(value, polynomial[degree]).Mod(value, order)
		}
		shares[i] = Share{i + 1, value}
	}
	return key, shares
}

func below(limit *big.Int) *big.Int {
	r, _ := rand.Int(rand.Reader, limit) // crypto/rand does not fail
	return r
}

// CiphertextBytes is the size of a ciphertext, a share or a partial decryption.
func (k *Key) CiphertextBytes() int { return (k.nn.BitLen() + 7) / 8 }

// Constant is m as a ciphertext with no randomness, for a public m.
func (k *Key) Constant(m int64) *big.Int {
	c := new(big.Int).Mul(big.NewInt(m), k.n)
	return c.Add(c, one).Mod(c, k.nn)
}

// Encrypt hides m, which may be negative.
func (k *Key) Encrypt(m int64) *big.Int {
	return k.Add(k.Constant(m), new(big.Int).Exp(below(k.n), k.n, k.nn))
}

// Add gives a ciphertext of the sum.
func (k *Key) Add(a, b *big.Int) *big.Int {
	c := new(big.Int).Mul(a, b)
	return c.Mod(c, k.nn)
}

// Scale gives a ciphertext of the product, for a factor of either sign.
func (k *Key) Scale(c *big.Int, factor int64) *big.Int {
	return new(big.Int).Exp(c, big.NewInt(factor), k.nn)
}

// Partial is one party's part of a decryption.
func (k *Key) Partial(share Share, c *big.Int) *big.Int {
	return new(big.Int).Exp(c, new(big.Int).Mul(k.delta, share.secret), k.nn)
}

// Quorum combines the partial decryptions of one set of parties.
type Quorum struct {
	key          *Key
	coefficients []*big.Int
	unscale      *big.Int
}

// NewQuorum works out the Lagrange coefficients once.
func (k *Key) NewQuorum(parties []int) *Quorum {
	q := &Quorum{key: k, unscale: new(big.Int).ModInverse(new(big.Int).Mul(k.delta, k.delta), k.n)}
	for _, i := range parties {
		numerator, denominator := new(big.Int).Set(k.delta), big.NewInt(1)
		for _, other := range parties {
			if other != i {
				numerator.Mul(numerator, big.NewInt(int64(other)))
				denominator.Mul(denominator, big.NewInt(int64(other-i)))
			}
		}
		q.coefficients = append(q.coefficients, numerator.Quo(numerator, denominator))
	}
	return q
}

// Combine takes the partial decryptions in the parties' order.
func (q *Quorum) Combine(partials []*big.Int) *big.Int {
	k, product := q.key, one
	for i, partial := range partials {
		product = k.Add(product, new(big.Int).Exp(partial, q.coefficients[i], k.nn))
	}
	m := new(big.Int).Sub(product, one)
	m.Quo(m, k.n).Mul(m, q.unscale).Mod(m, k.n)
	if m.Cmp(new(big.Int).Rsh(k.n, 1)) > 0 {
		m.Sub(m, k.n)
	}
	return m
}
