package mask

import (
	"crypto/aes"

	"golang.org/x/sys/cpu"
)

func newKeystream(key *[keyBytes]byte) keystream {
	if !cpu.X86.HasAES || !cpu.X86.HasAVX512VAES || !cpu.X86.HasAVX512BW {
		return newPortableKeystream(key)
	}
	s := &wideKeystream{}
	expandKey(&s.roundKeys, key)
	return s
}

// wideKeystream encrypts four counters with each instruction, where the standard library encrypts one.
type wideKeystream struct {
	roundKeys roundKeys
	given     int // bytes, so far
}

type roundKeys [15][aes.BlockSize]byte

func (s *wideKeystream) next(buffer *streamBuffer, n int) []byte {
	counter, skipped := s.given/aes.BlockSize, s.given%aes.BlockSize
	_ = zeros[:n] // the kernel checks no bounds
	encryptCounters(buffer, skipped+n, &s.roundKeys, uint64(counter))
	s.given += n
	return buffer[skipped:][:n]
}

// expandKey is the key expansion of FIPS 197.
//
//go:noescape
func expandKey(keys *roundKeys, key *[keyBytes]byte)

// encryptCounters writes at least n bytes of keystream, and at most 512 more.
//
//go:noescape
func encryptCounters(buffer *streamBuffer, n int, keys *roundKeys, first uint64)
