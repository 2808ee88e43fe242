package testnet

import (
	"context"
	"encoding/gob"
	"io"
	"sync"

	"github.com/soothsum/soothsum/roles/event"
)

func init() {
	for _, e := range event.All {
		gob.Register(e)
	}
}

// SendEvents is how a peer reports to the testnet that launched it.
func SendEvents(to io.Writer) func(event.Event) {
	var sending sync.Mutex
	encoder := gob.NewEncoder(to)
	return func(e event.Event) {
		sending.Lock()
		defer sending.Unlock()
		_ = encoder.Encode(&e) // if the testnet has gone, this peer is about to be stopped
	}
}

// follow launches a peer, and hands on each of its events.
func (launch Launcher) follow(ctx context.Context, args []string, each func(event.Event)) error {
	events, stdout := io.Pipe()
	var reading sync.WaitGroup
	reading.Go(func() {
		for decoder := gob.NewDecoder(events); ; {
			var e event.Event
			if err := decoder.Decode(&e); err != nil {
				events.CloseWithError(err)
				return
			}
			each(e)
		}
	})
	defer reading.Wait()
	defer stdout.Close()
	return launch(ctx, append(args, "--testnet-events"), stdout)
}
