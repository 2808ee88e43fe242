//go:build !js

package bootstrap

import (
	"context"
	"log/slog"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/gologshim"
)

// SetLogging sends this program's diagnostics and libp2p's to standard error,
// from the given level up.
func SetLogging(level golog.LogLevel, format golog.LogFormat) {
	golog.SetupLogging(golog.Config{Format: format, Stderr: true, Level: level})
	gologshim.SetDefaultHandler(quietOnClose{golog.SlogHandler()})
}

// quietOnClose drops the error that libp2p can log when a host is closed as soon as it has
// been made. A listener that really fails is also logged as closed unintentionally.
type quietOnClose struct{ slog.Handler }

func (h quietOnClose) Handle(ctx context.Context, record slog.Record) error {
	if record.Message == "swarm listener accept error" {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h quietOnClose) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quietOnClose{h.Handler.WithAttrs(attrs)}
}
