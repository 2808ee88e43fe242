package results

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/soothsum/soothsum/internal/textfile"
)

// IsStream reports whether a path is standard output, a pipe or a device. Such
// an output cannot be replaced or read back, and has no receipt beside it.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return IsStandardOutput(path) || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// IsStandardOutput reports whether a path leads to this process's, as /dev/stdout does.
func IsStandardOutput(path string) bool {
	info, err := os.Stat(path)
	stdout, stdoutErr := os.Stdout.Stat()
	return err == nil && stdoutErr == nil && os.SameFile(info, stdout)
}

// WriteWhole leaves a file as it was if a write fails.
func WriteWhole(path string, mode os.FileMode, write func(io.Writer) error) error {
	output, err := create(path, mode)
	if err == nil {
		err = cmp.Or(write(output), output.Close())
	}
	if err != nil {
		return textfile.PathError("cannot write "+path, err)
	}
	return nil
}

func create(path string, mode os.FileMode) (io.WriteCloser, error) {
	switch {
	case IsStandardOutput(path): // opened again, a redirection's file would be written from its start
		return keptOpen{os.Stdout}, nil
	case IsStream(path):
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	return atomicwriter.New(linkTarget(path), mode)
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// linkTarget follows symbolic links to a file that need not exist yet, so that
// the file is replaced and the link stays.
func linkTarget(path string) string {
	const mostLinks = 40 // as in Linux
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

// CheckOutput finds out before a run, not after it, that path cannot be
// written, or that writing it would destroy one of the inputs.
func CheckOutput(path string, inputs ...string) error {
	if output, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(output, info) {
				return fmt.Errorf("cannot write %s: it is also an input", path)
			}
		}
	}
	if IsStream(path) { // closing a pipe would tell its reader that nothing is coming
		return nil
	}
	// Closed unwritten, the file leaves path alone.
	return WriteWhole(path, 0o600, func(io.Writer) error { return nil })
}
