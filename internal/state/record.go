// Package state is a peer's folder: a store of records that survives crashes,
// and the files that other commands read while the peer runs. Everything in it
// is for its owner's eyes only.
package state

// Record is a key and its value. Saving a nil value deletes every record whose
// key begins with the key.
type Record struct {
	Key   string
	Value []byte
}
