//go:build !amd64

package mask

func newKeystream(key *[keyBytes]byte) keystream { return newPortableKeystream(key) }
