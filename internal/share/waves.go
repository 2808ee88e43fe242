package share

// This file bounds the memory of work on very long vectors. Their messages are so long that more trips cost little.

const (
	// waveSize is how many entries of a product one trip takes.
	waveSize = blockSize * blocksAtOnce
	// mostInTurns is how many entries may go through turns at once, unless they are all in one.
	mostInTurns = 8 * waveSize
)

// InWaves works out a pattern's sums a few parts at a time, so that what is made on the way is short. work is given the
// pattern of those parts alone, and where they begin and end in each factor.
func (p *Party) InWaves(pattern Pattern, work func(wave Pattern, x, y [2]int) Numbers) Numbers {
	end := pattern.start(pattern.parts)
	if end[ofX]+end[ofY] <= 2*waveSize || p.isDry { // a dry run has no memory to save
		return work(pattern, [2]int{0, end[ofX]}, [2]int{0, end[ofY]})
	}
	sums := p.Zeros(end[ofSums])
	for parts := (span{}); parts.to < pattern.parts; {
		first := pattern.start(parts.to)
		parts = span{parts.to, pattern.partAt(first[ofX] + first[ofY] + 2*waveSize)}
		last := pattern.start(parts.to)
		sums.set(first[ofSums], work(pattern.only(parts), [2]int{first[ofX], last[ofX]}, [2]int{first[ofY], last[ofY]}))
	}
	return sums
}

// only is the pattern of some parts, for vectors that begin where those do.
func (pattern Pattern) only(parts span) Pattern {
	first := pattern.start(parts.from)
	start := func(part int) [vectors]int {
		at := pattern.start(parts.from + part)
		for vector := range at {
			at[vector] -= first[vector]
		}
		return at
	}
	runs := func(some span, visit func([vectors]span)) {
		pattern.runs(span{parts.from + some.from, parts.from + some.to}, func(run [vectors]span) {
			for vector, entries := range run {
				run[vector] = span{entries.from - first[vector], entries.to - first[vector]}
			}
			visit(run)
		})
	}
	return Pattern{pattern.Terms, parts.len(), start, runs}
}

// turnstile lets tasks into their turns in the order that they came.
type turnstile struct {
	// inside counts the entries of those that have been let in.
	inside  int
	waiting []entrant
}

type entrant struct {
	task    *Task
	entries int
}

func (t *turnstile) hasRoom(entries int) bool {
	return t.inside == 0 || t.inside+entries <= mostInTurns
}

// enterTurns returns when there is room for so many entries. A turn cannot be cut in blocks: it holds its operand, its
// result, its messages and its proof whole.
func (p *Party) enterTurns(entries int) (leave func()) {
	t := &p.turns
	if len(t.waiting) == 0 && t.hasRoom(entries) {
		t.inside += entries
	} else {
		t.waiting = append(t.waiting, entrant{p.current, entries})
		p.sleep()
	}
	return func() {
		t.inside -= entries
		for len(t.waiting) > 0 && t.hasRoom(t.waiting[0].entries) {
			t.inside += t.waiting[0].entries
			p.wake(t.waiting[0].task)
			t.waiting = t.waiting[1:]
		}
	}
}
