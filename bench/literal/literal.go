// Package literal is the paper's own scheme, exactly as it is written. It is
// quick, and it is not private: see [Recover].
package literal

import (
	"crypto/md5"
	"crypto/rand"
	"encoding/binary"
	"math"
	mathrand "math/rand/v2"

	"github.com/soothsum/soothsum/bench/crowd"
)

// SecretsPerUser is the paper's c, which it leaves open.
const SecretsPerUser = 8

// Secret is one of the paper's s. It has the paper's 128 bits.
type Secret [16]byte

// Deal makes K·c secrets, all of which go to the cloud, and gives each user a
// random subset of c. The cloud is not told who holds which.
func Deal(users int) (all []Secret, subsets [][]Secret) {
	all = make([]Secret, users*SecretsPerUser)
	for i := range all {
		rand.Read(all[i][:])
	}
	subsets = make([][]Secret, users)
	for i, at := range mathrand.Perm(len(all)) {
		subsets[i%users] = append(subsets[i%users], all[at])
	}
	return all, subsets
}

// Key sums what a generator seeded with each secret's MD5 gives, modulo 2^64.
// The paper has one key for every message. Giving each position in a message
// its own word is the kindest reading of that.
func Key(secrets []Secret, words int) []uint64 {
	key := make([]uint64, words)
	for _, secret := range secrets {
		hash := md5.Sum(secret[:])
		generator := mathrand.NewPCG(binary.BigEndian.Uint64(hash[:]), binary.BigEndian.Uint64(hash[8:]))
		for i := range key {
			key[i] += generator.Uint64()
		}
	}
	return key
}

// Encrypt is the paper's c = (m + p) mod N.
func Encrypt(message, key []uint64) []uint64 {
	ciphertext := make([]uint64, len(message))
	for i, m := range message {
		ciphertext[i] = m + key[i]
	}
	return ciphertext
}

// Run deals, and iterates to the truth.
func Run(c crowd.Crowd) (o crowd.Outcome) {
	users, words := len(c.Readings), 1+len(c.Start)
	all, subsets := Deal(users)
	o.Send(2*len(all), len(Secret{})) // once to the users, and once to the cloud
	cloudKey, keys := Key(all, words), make([][]uint64, users)
	for k := range keys {
		keys[k] = Key(subsets[k], words)
	}
	// sum has every user send a message, and returns what the cloud decrypts.
	sum := func(words int, message func(readings []float64) []float64) []float64 {
		total, encoded := make([]uint64, words), make([]uint64, words)
		for k, readings := range c.Readings {
			for i, value := range message(readings) {
				encoded[i] = uint64(int64(math.Round(value * crowd.Rounding)))
			}
			for i, word := range Encrypt(encoded, keys[k]) {
				total[i] += word
			}
			o.Send(words, 8)
		}
		values := make([]float64, words)
		for i := range values {
			values[i] = float64(int64(total[i]-cloudKey[i])) / crowd.Rounding
		}
		return values
	}
	o.Truths, o.Iterations = c.Iterate(func(truths []float64) []float64 {
		o.Send(users*(len(truths)+1), 8) // the truths, and then D
		distances := sum(1, func(readings []float64) []float64 { return []float64{crowd.Distance(readings, truths)} })[0]
		sums := sum(words, func(readings []float64) []float64 {
			message := []float64{math.Log(distances / crowd.Distance(readings, truths))}
			for _, x := range readings {
				message = append(message, message[0]*x)
			}
			return message
		})
		for j := range truths {
			sums[1+j] /= sums[0]
		}
		return sums[1:]
	})
	return o
}
