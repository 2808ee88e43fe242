//go:build !js

package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/multiformats/go-multiaddr"
)

// SaveGateway records the URL that users' invites give to browsers, which may be empty.
func (s *Store) SaveGateway(url string) error { return s.writeFile(gatewayFile, []byte(url)) }

// Credential is the secret that this peer binds its invite to. It is saved
// before it is first used, so that a crash cannot spend the invite.
func (s *Store) Credential() ([]byte, error) {
	credential, err := ReadCredential(s.dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return credential, err
	}
	credential = make([]byte, 32)
	rand.Read(credential)
	return credential, s.writeFile(credentialFile, credential)
}

func (s *Store) writeFile(name string, content []byte) error {
	if err := WriteFile(filepath.Join(s.dir, name), content); err != nil {
		return fmt.Errorf("cannot save the state in %s: %w", s.dir, err)
	}
	return nil
}

// Identity is the server's key, made on first use.
func (s *Store) Identity() (crypto.PrivKey, error) {
	key, err := ReadIdentity(s.dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if key, _, err = crypto.GenerateEd25519Key(rand.Reader); err != nil {
		return nil, err
	}
	encoded, err := crypto.MarshalPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, s.writeFile(identityFile, encoded)
}

// SaveAddresses replaces a list.
func (s *Store) SaveAddresses(list AddressList, addresses []multiaddr.Multiaddr) error {
	var text []byte
	for _, address := range addresses {
		text = fmt.Appendln(text, address)
	}
	return s.writeFile(string(list), text)
}
