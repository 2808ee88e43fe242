package share

import (
	"bufio"
	"errors"
	"io"
	"sync"
)

// pipes joins three parties in one process. Closing an end fails both directions of its link.
func pipes() (links [Parties][Parties]io.ReadWriteCloser) {
	for a := range Parties {
		for b := range a {
			fromA, toB := io.Pipe()
			fromB, toA := io.Pipe()
			links[a][b], links[b][a] = pipe{bufio.NewReader(fromB), toB, fromB}, pipe{bufio.NewReader(fromA), toA, fromA}
		}
	}
	return links
}

type pipe struct {
	*bufio.Reader
	*io.PipeWriter
	incoming io.Closer
}

func (p pipe) Close() error { return errors.Join(p.incoming.Close(), p.PipeWriter.Close()) }

// Locally plays all three parties in this process, for a test or a measurement. If one fails, the others do.
func Locally(play func(role Role, links [Parties]io.ReadWriter) error) error {
	var parties sync.WaitGroup
	var failures [Parties]error
	for role, ends := range pipes() {
		parties.Go(func() {
			var links [Parties]io.ReadWriter
			for peer, end := range ends {
				if links[peer] = end; end != nil {
					defer end.Close()
				}
			}
			failures[role] = play(Role(role), links)
		})
	}
	parties.Wait()
	return errors.Join(failures[:]...)
}
