//go:build withpage

package site

import (
	"context"
	"embed"
)

// scripts/release.sh writes these.
//
//go:embed built/user.wasm.gz built/wasm_exec.js
var built embed.FS

func program(context.Context, func()) (Files, error) { return read(built, "built") }
