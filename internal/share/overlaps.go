package share

import "math/bits"

// A view is what one verifier knows of some words of gates: a component of each input, and the message or the pad.
type view struct{ x, y, piece []uint64 }

func (v view) slice(from, to int) view { return view{v.x[from:to], v.y[from:to], v.piece[from:to]} }

// overlaps counts the ones that u has at place i of a word where v has one at place j. Entry 63 + i − j has the count.
//
// Take the receiver's view of gate i, with message m, and the pad's holder's view of gate j,
// with pad r and inputs x and y. Together they are a gate too, which is right or wrong, so their four bits differ in
// 1 + 2·wrong places. Those of u have 1 + 2m ones, and those of v have 2r + 2·(r XOR (x OR y)). That leaves
//
//	m + r + (r XOR (x OR y)) − wrong
//
// ones in common. Only the last term depends on both places. The one before it is v's fourth bit.
func overlaps(receiver, padHolder view, fourth []uint64) (counts [2*wordBits - 1]int64) {
	// All the turns of so many words are done while they are in the nearest cache.
	const stretch = 512
	var ofU, ofV [wordBits]int64
	for from := 0; from < len(receiver.x); from += stretch {
		to := min(from+stretch, len(receiver.x))
		a, b := receiver.slice(from, to), padHolder.slice(from, to)
		addOnesByPlace(&ofU, a.piece)
		addOnesByPlace(&ofV, b.piece)
		addOnesByPlace(&ofV, fourth[from:to])
		for turn := range wordBits {
			all, unwrapped := wrongGates(&a, &b, turn)
			counts[wordBits-1+turn] -= int64(unwrapped)
			if turn > 0 {
				counts[turn-1] -= int64(all - unwrapped)
			}
		}
	}
	// From either end, each entry has one more place of u than the last, and one more of v.
	var low, high int64
	for k := range wordBits {
		low += ofU[k] + ofV[wordBits-1-k]
		counts[k] += low
		if k < wordBits-1 {
			high += ofU[wordBits-1-k] + ofV[k]
			counts[len(counts)-1-k] += high
		}
	}
	return counts
}

// plainWrongGates turns each of a's words down by some places, and counts the gates that are then wrong.
// unwrapped leaves out the places that came round from the bottom.
func plainWrongGates(a, b view, turn int) (all, unwrapped int) {
	n, mask := len(a.x), ^uint64(0)>>turn
	ay, message, bx, by, pad := a.y[:n], a.piece[:n], b.x[:n], b.y[:n], b.piece[:n]
	for i, ax := range a.x {
		cross := bits.RotateLeft64(ax, -turn)&by[i] ^ bits.RotateLeft64(ay[i], -turn)&bx[i]
		wrong := cross ^ bits.RotateLeft64(message[i], -turn) ^ pad[i]
		all += bits.OnesCount64(wrong)
		unwrapped += bits.OnesCount64(wrong & mask)
	}
	return all, unwrapped
}

// addOnesByPlace counts the words that have a one at each place.
func addOnesByPlace(counts *[wordBits]int64, words []uint64) {
	// A sum counts every fourth place, in four bits each, so it can take 15 words. Eight then count in a byte each.
	const everyFourth, lowHalves = 0x1111111111111111, 0x0f0f0f0f0f0f0f0f
	for len(words) > 0 {
		var inBytes [8]uint64
		for round := 0; round < 17 && len(words) > 0; round++ {
			var a, b, c, d uint64
			n := min(len(words), 15)
			for _, word := range words[:n] {
				a += word & everyFourth
				b += word >> 1 & everyFourth
				c += word >> 2 & everyFourth
				d += word >> 3 & everyFourth
			}
			for k, sum := range [...]uint64{a, b, c, d} {
				inBytes[k] += sum & lowHalves
				inBytes[k+4] += sum >> 4 & lowHalves
			}
			words = words[n:]
		}
		for place := range counts {
			counts[place] += int64(uint8(inBytes[place%8] >> (place &^ 7)))
		}
	}
}
