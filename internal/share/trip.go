package share

// queue has the steps and openings that tasks are waiting for.
type queue struct {
	batches []batch
	// numbers and gates are the batches that short steps can still join.
	numbers  *numberBatch
	gates    *gateBatch
	stepping []*Task

	openings []*opening
}

// awaitTrip returns when the steps that the current task has queued have been taken.
func (p *Party) awaitTrip() {
	p.waiting.stepping = append(p.waiting.stepping, p.current)
	p.sleep()
}

// nextTrip takes what can go on it. An opening waits until every step so far has been checked, and so no step may
// go on the trip that checks them.
func (p *Party) nextTrip() (cargo queue) {
	if len(p.waiting.stepping)+len(p.waiting.openings) == 0 {
		panic("every task waits for another")
	}
	if p.unchecked && len(p.waiting.openings) > 0 {
		return queue{}
	}
	cargo, p.waiting = p.waiting, queue{}
	return cargo
}

// trip has each server prove its part of each batch, and verify those of both the others.
func (p *Party) trip() {
	cargo := p.nextTrip()
	back, ahead := p.links[before], p.links[after]
	toBack, toAhead := cargo.sizes(p.server)
	fromAhead, _ := cargo.sizes(ahead.peer)
	_, fromBack := cargo.sizes(back.peer)
	sent := [sides]*cursor{{back.newBody(toBack)}, {ahead.newBody(toAhead)}}
	for _, o := range cargo.openings {
		o.send(sent)
	}
	p.prove(cargo, sent)

	bodies := p.exchange([sides]int{fromBack, fromAhead})
	received := [sides]*cursor{{bodies[before]}, {bodies[after]}}
	for _, o := range cargo.openings {
		p.receive(o, received)
	}
	p.verify(cargo, received)
	p.finishTrip(cargo)
}

func (p *Party) prove(cargo queue, bodies [sides]*cursor) {
	seats := p.seat(cargo.batches, p.server, bodies)
	onCoresFor(cargo.terms(), len(cargo.batches), func(i int) {
		cargo.batches[i].prepare()
		if s := seats[i]; s != nil {
			s.begin()
			s.finish()
		}
	})
}

// verify returns once the outputs are there. The halves are not needed until the next trip leaves, so other cores work
// them out while the program goes on.
func (p *Party) verify(cargo queue, bodies [sides]*cursor) {
	var seats []*seat
	for side, l := range p.links {
		// The prover after this server sends its message here, and the one before sends its challenges.
		var theirs [sides]*cursor
		theirs[1-side] = bodies[side]
		otherVerifier := p.links[1-side]
		for _, s := range p.seat(cargo.batches, l.peer, theirs) {
			if s != nil {
				s.half = new(half)
				seats = append(seats, s)
				otherVerifier.halves = append(otherVerifier.halves, s.half)
			}
		}
	}
	terms := cargo.terms()
	onCoresFor(terms, len(seats), func(i int) { seats[i].begin() })
	finish := func() { onCoresFor(terms, len(seats), func(i int) { seats[i].finish() }) }
	if terms < fewEntries || terms > mostInTurns { // a very long trip keeps all cores busy, and would hold much memory
		finish()
	} else {
		p.verifying = inBackground(finish)
	}
}

// awaitHalves returns when those of the last trip have been worked out.
func (p *Party) awaitHalves() {
	if wait := p.verifying; wait != nil {
		p.verifying = nil
		wait()
	}
}

func (p *Party) dryTrip() {
	p.cost.Trips++
	p.finishTrip(p.nextTrip())
}

func (p *Party) finishTrip(cargo queue) {
	for server := range Servers {
		toBack, toAhead := cargo.sizes(server)
		p.cost.Bytes += int64(sides*lengthBytes + toBack + toAhead)
		for _, b := range cargo.batches {
			if b.claim(server).terms > 0 {
				p.cost.Bytes += int64(2 * halfBytes)
			}
		}
	}
	p.batches += uint64(len(cargo.batches))
	p.unchecked = len(cargo.batches) > 0
	p.wake(cargo.stepping...)
	for _, o := range cargo.openings {
		p.wake(o.task)
	}
}

// terms counts those of all the claims.
func (q *queue) terms() (terms int) {
	for _, b := range q.batches {
		for prover := range Servers {
			terms += b.claim(prover).terms
		}
	}
	return terms
}

// sizes are those of the bodies that a server sends.
func (q *queue) sizes(server int) (toBack, toAhead int) {
	for _, o := range q.openings {
		toBack += o.size
		toAhead += len(Digest{})
	}
	for _, b := range q.batches {
		message, challenges := b.claim(server).sizes()
		toBack += message
		toAhead += challenges
	}
	return toBack, toAhead
}

// A cursor deals out the bytes of a message, to be written or read.
type cursor struct{ rest []byte }

func (c *cursor) next(n int) (part []byte) {
	part, c.rest = c.rest[:n], c.rest[n:]
	return part
}
