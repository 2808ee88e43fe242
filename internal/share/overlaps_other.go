//go:build !amd64

package share

func wrongGates(a, b *view, turn int) (all, unwrapped int) { return plainWrongGates(*a, *b, turn) }
