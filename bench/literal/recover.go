package literal

import (
	"math/big"
	"slices"
)

// Recover is what a curious cloud can do with the secrets that it was given:
// read one user's whole message from that user's ciphertext alone.
//
// Addition carries nothing into the lowest bit. So wherever the message is
// zero, the ciphertext's low bit is the XOR of the low bits that the user's
// secrets give there: one linear equation in "does the user hold this secret".
// A user sees few objects, along one route. Recover leaves out each stretch of
// the message in turn, until what remains can be solved.
func Recover(all []Secret, ciphertext []uint64) (message []uint64, ok bool) {
	unknowns := len(all)
	equations := make([]*big.Int, len(ciphertext))
	for i, word := range ciphertext {
		equations[i] = new(big.Int).SetBit(new(big.Int), 0, uint(word&1))
	}
	for s := range all {
		for i, word := range Key(all[s:s+1], len(ciphertext)) {
			equations[i].SetBit(equations[i], 1+s, uint(word&1))
		}
	}
	// A few equations to spare make a solution all but certain to be the right one.
	stretch := len(equations) - unknowns - 32
	for from := 0; stretch > 3 && from < len(equations); from += stretch / 4 {
		held, solved := solve(slices.Concat(equations[:from], equations[min(from+stretch, len(equations)):]), unknowns)
		if !solved || len(held) != SecretsPerUser {
			continue
		}
		var subset []Secret
		for _, s := range held {
			subset = append(subset, all[s])
		}
		message = slices.Clone(ciphertext)
		for i, word := range Key(subset, len(message)) {
			message[i] -= word
		}
		return message, true
	}
	return nil, false
}

// solve is Gaussian elimination over GF(2). Bit 0 of an equation is its right
// side, and bit 1+s the coefficient of unknown s. It returns the unknowns that are 1.
func solve(equations []*big.Int, unknowns int) (ones []int, ok bool) {
	pivots := make([]*big.Int, 1+unknowns) // by their highest bit
	for _, equation := range equations {
		row := new(big.Int).Set(equation)
		for row.BitLen() > 1 && pivots[row.BitLen()-1] != nil {
			row.Xor(row, pivots[row.BitLen()-1])
		}
		if row.BitLen() == 1 { // 0 = 1
			return nil, false
		}
		if row.BitLen() > 1 {
			pivots[row.BitLen()-1] = row
		}
	}
	for s := range unknowns {
		row := pivots[1+s]
		if row == nil {
			return nil, false
		}
		value := row.Bit(0)
		for _, earlier := range ones {
			value ^= row.Bit(1 + earlier)
		}
		if value == 1 {
			ones = append(ones, s)
		}
	}
	return ones, true
}
