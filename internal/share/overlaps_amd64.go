package share

import "golang.org/x/sys/cpu"

var hasWideCount = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPOPCNTDQ

func wrongGates(a, b *view, turn int) (all, unwrapped int) {
	if hasWideCount {
		return wrongGatesWide(a, b, turn)
	}
	return plainWrongGates(*a, *b, turn)
}

// wrongGatesWide takes eight words at a time, with AVX-512. All six vectors must have one length.
//
//go:noescape
func wrongGatesWide(a, b *view, turn int) (all, unwrapped int)
