//go:build !withpage

package site

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// latest spares a process that starts several authorities a build for each.
var latest struct {
	sync.Mutex
	files Files
}

// program builds the user for browsers. `go install` cannot do that as it goes, but
// whoever has run it has Go, and the source that this program was built from.
func program(ctx context.Context, building func()) (Files, error) {
	latest.Lock()
	defer latest.Unlock()
	if latest.files != nil {
		return latest.files, nil
	}
	files, err := build(ctx, building)
	if err != nil {
		return nil, fmt.Errorf("this peer does not have the volunteer's page built in, and cannot build it: %w. "+
			"Use the peer from a release archive, which scripts/release.sh makes, or install it with `go install` on this machine", err)
	}
	latest.files = files
	return files, nil
}

func build(ctx context.Context, building func()) (Files, error) {
	_, here, _, _ := runtime.Caller(0)
	source := filepath.Join(filepath.Dir(here), "..", "wasm")
	if _, err := os.Stat(source); err != nil || !filepath.IsAbs(source) {
		return nil, errors.New("its source is not on this machine")
	}
	dir, err := os.MkdirTemp("", "soothsum-page-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	root, err := goCommand(ctx, source, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	building()
	wasm := filepath.Join(dir, "user.wasm")
	if err := stage(ctx, source, dir); err != nil {
		return nil, err
	}
	if _, err := goCommand(ctx, dir, "build", "-tags=tinygo", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", wasm, "./internal/volunteer/wasm"); err != nil {
		return nil, err
	}
	glue, glueErr := os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js")) // which must be the compiler's own
	built, err := os.ReadFile(wasm)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(built) // to memory
	err = errors.Join(glueErr, err, packer.Close())
	return Files{"user.wasm.gz": packed.Bytes(), "wasm_exec.js": glue}, err
}

// stage copies the source to dir, with a go.mod that takes a tenth off the download. libp2p links secp256k1, which no peer here
// uses. Under the tag tinygo that library never reads its table of points, but it still links it unless the file is gone.
//
// The program records where its libraries came from. In a copy that path can be relative, so each build
// gives the same bytes, and browsers keep theirs when an authority restarts.
func stage(ctx context.Context, source, dir string) error {
	const curve = "github.com/decred/dcrd/dcrec/secp256k1/v4"
	found, err := goCommand(ctx, source, "list", "-f", "{{.Module.Dir}}", curve, ".")
	if err != nil {
		return err
	}
	library, module, _ := strings.Cut(found, "\n")
	lean := filepath.Join(dir, "curve")
	if err := errors.Join(os.CopyFS(lean, os.DirFS(library)), os.Remove(filepath.Join(lean, "compressedbytepoints.go"))); err != nil {
		return err
	}
	for _, folder := range []string{"bootstrap", "internal", "roles", "task", "wire"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(module, folder))); err != nil {
			return err
		}
	}
	modules, modErr := os.ReadFile(filepath.Join(module, "go.mod"))
	sums, sumErr := os.ReadFile(filepath.Join(module, "go.sum"))
	return errors.Join(modErr, sumErr, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600),
		os.WriteFile(filepath.Join(dir, "go.mod"), fmt.Appendf(modules, "\nreplace %s => ./curve\n", curve), 0o600))
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Stderr = dir, &complaint
	command.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=", "GOWORK=off")
	output, err := command.Output()
	if err != nil {
		return "", errors.New(strings.TrimSpace(fmt.Sprintf("go %s: %v\n%s", args[0], err, &complaint)))
	}
	return strings.TrimSpace(string(output)), nil
}
