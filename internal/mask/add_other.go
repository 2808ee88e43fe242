//go:build !amd64

package mask

func add(w, other Words, tops []uint64) { addPortably(w, other, tops, 0) }
