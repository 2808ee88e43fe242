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
	seats := p.seat(cargo.batches, p.server, sent)
	terms := cargo.terms()
	onCoresFor(terms, len(cargo.batches), func(i int) {
		cargo.batches[i].prepare()
		seats[i].play(cargo.batches[i])
	})

	bodies := p.exchange([sides]int{fromBack, fromAhead})
	received := [sides]*cursor{{bodies[before]}, {bodies[after]}}
	for _, o := range cargo.openings {
		p.receive(o, received)
	}
	// The prover after this server sends its message here, and the one before sends its challenges.
	seats = p.seat(cargo.batches, ahead.peer, [sides]*cursor{before: received[after]})
	seats = append(seats, p.seat(cargo.batches, back.peer, [sides]*cursor{after: received[before]})...)
	onCoresFor(terms, len(seats), func(i int) { seats[i].play(cargo.batches[i%len(cargo.batches)]) })
	for _, s := range seats {
		switch {
		case s == nil:
		case s.prover == ahead.peer:
			back.halves = append(back.halves, s.half)
		default:
			ahead.halves = append(ahead.halves, s.half)
		}
	}
	p.finishTrip(cargo)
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
