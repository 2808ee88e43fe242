package share

import (
	"bytes"

	"github.com/soothsum/soothsum/internal/field"
)

// The result is opened to all three under two streams. Their seeds are those of the pairs who hold components 0 and 1.
// Server 0 has both, and each of the others lacks one. So they can sign for a result that they do not learn.
const resultSeeds = 2

// Commitment is what all three servers know of a result. It fixes every number in it.
type Commitment struct {
	// Masked is the digest of what was opened.
	Masked Digest
	Seeds  [resultSeeds]Digest
}

// Opening is a result, and what shows that it is the one in a commitment.
type Opening struct {
	Numbers []int64
	Seeds   [resultSeeds]Seed
}

// Result is what a server takes away. Only server 0 has the opening.
type Result struct {
	Commitment Commitment
	Opening    *Opening
}

// Commitment is the one that the servers had, if this is their result.
func (o *Opening) Commitment() (c Commitment) {
	masked := make([]field.Element, len(o.Numbers))
	for i, number := range o.Numbers {
		masked[i] = field.FromInt(number)
	}
	for component, seed := range o.Seeds {
		field.Add(masked, masked, resultMask(seed, len(masked)))
		c.Seeds[component] = seedDigest(seed)
	}
	c.Masked = maskedDigest(masked)
	return c
}

func seedDigest(seed Seed) Digest { return digestOf("result seed", seed[:]) }

func maskedDigest(masked []field.Element) Digest {
	return digestOf("masked result", field.Canonical(masked...))
}

func resultMask(seed Seed, n int) []field.Element {
	mask := make([]field.Element, n)
	newKey(digestOf("result mask", seed[:])).stream(0).numbers(mask)
	return mask
}

func (p *Party) openResult(x Numbers, beforeSending func() error) (result Result) {
	seeds := p.CommonSeeds()
	result.Commitment.Seeds = p.compareSeeds(seeds)
	masks := p.local(x.n, 1, func(side int, mask []field.Element) {
		if p.component(side) < resultSeeds {
			copy(mask, resultMask(seeds[side], x.n))
		}
	})
	if err := beforeSending(); err != nil {
		p.Stop(err)
	}
	masked := x.Add(masks).Open()
	result.Commitment.Masked = maskedDigest(masked)
	if p.server != 0 {
		return result
	}

	result.Opening = &Opening{Seeds: seeds}
	field.Sub(masked, masked, masks.parts[before])
	field.Sub(masked, masked, masks.parts[after])
	for _, element := range masked {
		number, fits := element.Centred().Int64()
		p.require(fits, "a number of the result is out of its range")
		result.Opening.Numbers = append(result.Opening.Numbers, number)
	}
	return result
}

// compareSeeds gives each server the digest of the seed that it lacks, from both its holders.
// Its trip also checks the last steps.
func (p *Party) compareSeeds(seeds [sides]Seed) [resultSeeds]Digest {
	var digests [Servers]Digest
	for side, seed := range seeds {
		digests[p.component(side)] = seedDigest(seed)
	}
	told := [sides][]byte{before: digests[p.component(after)][:], after: digests[p.component(before)][:]}
	heard := p.tell(told, [sides]int{len(Digest{}), len(Digest{})})
	p.require(bytes.Equal(heard[before], heard[after]), "two servers differ on the result's mask")
	digests[p.component(sides)] = Digest(heard[before])
	return [resultSeeds]Digest(digests[:])
}
