// Package sharetest plays the three servers in one process, for tests and measurements.
package sharetest

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/soothsum/soothsum/internal/share"
)

// Links has one to each other server.
type Links = [share.Servers]io.ReadWriter

// pipe is one end of a link. Closing it fails both directions.
type pipe struct {
	*bufio.Reader
	*io.PipeWriter
	incoming io.Closer
}

func (p pipe) Close() error { return errors.Join(p.incoming.Close(), p.PipeWriter.Close()) }

// Locally links three servers. Each one's links are closed when it returns.
func Locally(play func(server int, links Links) error) (failures [share.Servers]error) {
	var ends [share.Servers][share.Servers]io.ReadWriteCloser
	for a := range share.Servers {
		for b := range a {
			fromA, toB := io.Pipe()
			fromB, toA := io.Pipe()
			ends[a][b], ends[b][a] = pipe{bufio.NewReader(fromB), toB, fromB}, pipe{bufio.NewReader(fromA), toA, fromA}
		}
	}
	var servers sync.WaitGroup
	for server := range share.Servers {
		servers.Go(func() {
			var links Links
			for peer, end := range ends[server] {
				if end != nil {
					links[peer] = end
					defer end.Close()
				}
			}
			failures[server] = play(server, links)
		})
	}
	servers.Wait()
	return failures
}

// Config is a server's, with randomness that a seed fixes.
func Config(server int, links Links, seed int) share.Config {
	random := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(server)})
	return share.Config{Server: server, Links: links, Random: random, BeforeResult: func() error { return nil }}
}

// Honestly runs a program, and gives the numbers that it returns, which may be of any size.
func Honestly(t testing.TB, program func(*share.Party) share.Numbers) (values []float64, cost share.Cost) {
	t.Helper()
	failures := Locally(func(server int, links Links) error {
		_, spent, err := share.Run(Config(server, links, 1), func(p *share.Party) share.Numbers {
			opened := program(p).Open()
			for i := 0; i < len(opened) && server == 0; i++ {
				values = append(values, opened[i].Centred().Float())
			}
			return p.Zeros(0)
		})
		if server == 0 {
			cost = spent
		}
		return err
	})
	if err := errors.Join(failures[:]...); err != nil {
		t.Fatal(err)
	}
	return values, cost
}

// Secret shares whole numbers with components that are random.
func Secret(p *share.Party, values ...float64) share.Numbers {
	public := p.Public(len(values), func(i int) float64 { return values[i] })
	return public.Mul(p.Zeros(len(values)).Plus(1))
}
