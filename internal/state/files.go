package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/moby/sys/atomicwriter"
	"github.com/multiformats/go-multiaddr"
)

// These are plain files because the store admits one process at a time, and
// `peer invite` reads them while the authority runs.
const (
	identityFile  = "identity.key"
	addressesFile = "addresses"
)

// NewIdentity makes a libp2p key, whose peer ID holds its public half.
func NewIdentity() (crypto.PrivKey, error) {
	key, _, err := crypto.GenerateEd25519Key(rand.Reader)
	return key, err
}

// Identity is the server's key, made on first use.
func (s *Store) Identity() (crypto.PrivKey, error) {
	key, err := ReadIdentity(s.dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if key, err = NewIdentity(); err != nil {
		return nil, err
	}
	encoded, err := crypto.MarshalPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, atomicwriter.WriteFile(filepath.Join(s.dir, identityFile), encoded, 0o600)
}

// ReadIdentity reads the key of the server that owns dir.
func ReadIdentity(dir string) (crypto.PrivKey, error) {
	path := filepath.Join(dir, identityFile)
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := crypto.UnmarshalPrivateKey(encoded)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return key, nil
}

// SaveAddresses records the bootstrap addresses that invites should carry.
func (s *Store) SaveAddresses(addresses []multiaddr.Multiaddr) error {
	var text []byte
	for _, address := range addresses {
		text = fmt.Appendln(text, address)
	}
	return atomicwriter.WriteFile(filepath.Join(s.dir, addressesFile), text, 0o600)
}

// ReadAddresses reads what [Store.SaveAddresses] last recorded in dir.
func ReadAddresses(dir string) (addresses []multiaddr.Multiaddr, err error) {
	path := filepath.Join(dir, addressesFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.FieldsSeq(string(text)) {
		address, err := multiaddr.NewMultiaddr(line)
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}
