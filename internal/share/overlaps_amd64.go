package share

import "golang.org/x/sys/cpu"

var (
	hasWideCount = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPOPCNTDQ
	hasAVX2      = cpu.X86.HasAVX2
)

func wrongGates(a, b *view, turn int) (all, unwrapped int) {
	switch {
	case hasWideCount:
		return wrongGatesWide(a, b, turn)
	case hasAVX2:
		return wrongGatesAVX2(a, b, turn)
	default:
		return plainWrongGates(*a, *b, turn)
	}
}

// wrongGatesWide takes eight words at a time, with AVX-512. All six vectors must have one length.
//
//go:noescape
func wrongGatesWide(a, b *view, turn int) (all, unwrapped int)

// wrongGatesAVX2 takes four.
//
//go:noescape
func wrongGatesAVX2(a, b *view, turn int) (all, unwrapped int)
