package mask

import (
	"crypto/aes"
	"crypto/cipher"
)

const keyBytes = 32

// A keystream is that of AES-256-CTR. Its key serves this one stream, so the counter can start at zero.
type keystream interface {
	// next gives the following n bytes, at most blockBytes, somewhere in the buffer.
	next(buffer *streamBuffer, n int) []byte
}

// streamBuffer has room to spare, for a kernel that makes 512 bytes at a time.
type streamBuffer [blockBytes + 512]byte

// portableKeystream is the standard library's.
type portableKeystream struct{ cipher.Stream }

var zeros [blockBytes]byte

func newPortableKeystream(key *[keyBytes]byte) portableKeystream {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err) // only for a length that AES does not take
	}
	return portableKeystream{cipher.NewCTR(block, zeros[:aes.BlockSize])}
}

func (s portableKeystream) next(buffer *streamBuffer, n int) []byte {
	s.XORKeyStream(buffer[:], zeros[:n])
	return buffer[:n]
}
