package roles

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// MaskUpload is a user's upload to an mpc run, under the masks in its grants. The nonce must be fresh.
func (r *Run) MaskUpload(readings []task.Reading, nonce [mask.NonceBytes]byte, grants ...*wire.Grant) ([]byte, error) {
	upload := r.MPC.Upload(readings)
	for _, grant := range grants {
		if len(grant.Subset) != len(mask.Subset{}) || len(grants) != len(r.Authorities) {
			return nil, errors.New("an authority's secrets are malformed")
		}
		(*mask.Subset)(grant.Subset).MaskUpload(r.ID, nonce, upload)
	}
	return upload, nil
}

// List is the uploads that an mpc run computes on, once it has been checked.
type List struct {
	*wire.UploadList
	Users int
	Hash  [sha256.Size]byte
	// Plan has the references, which can arrive until the run closes.
	Plan *mpc.Plan
}

// ReadList checks a list's form. Only an authority can check its own seats.
func (r *Run) ReadList(fields *wire.UploadList) (list *List, err error) {
	list = &List{UploadList: fields, Users: len(fields.Seats) / len(r.Authorities), Hash: sha256.Sum256(wire.Marshal(fields))}
	switch {
	case len(fields.Seats) != list.Users*len(r.Authorities), len(fields.Nonces) != list.Users*mask.NonceBytes, list.Users > r.MPC.MaxUsers:
		return nil, errors.New("the list of uploads is malformed")
	case list.Users < r.Task.MinUsers:
		return nil, fmt.Errorf("a result from %d users would show too much of each: the task's min_users is %d", list.Users, r.Task.MinUsers)
	}
	t := *r.Task
	t.Known = JoinReadings(fields.ReferenceObjects, fields.ReferenceValues)
	list.Plan, err = mpc.NewPlan(&t)
	return list, err
}

// Seat is an upload's at an authority.
func (l *List) Seat(user, authority int) uint32 { return l.Seats[user*len(l.Seats)/l.Users+authority] }

// Nonce is an upload's.
func (l *List) Nonce(user int) [mask.NonceBytes]byte {
	return [mask.NonceBytes]byte(l.Nonces[user*mask.NonceBytes:])
}

// MaxRequestBytes caps a cloud's request to an authority, which may list uploads and references.
func (r *Run) MaxRequestBytes() int { return wire.LargeMessage + 12*r.Plan.Objects() }

// PartyOf is an authority's role in the computation. The cloud is the first party.
func PartyOf(authority int) share.Role { return share.Second + share.Role(authority) }

// OutcomeKeyBytes is the size of the key that seals an outcome.
const OutcomeKeyBytes = 32

// MaxOutcomeBytes caps a sealed outcome.
const MaxOutcomeBytes = 24*task.MaxObjects + wire.LargeMessage

func sealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Seal hides an outcome from the authorities, who hold it until users fetch it.
func (r *Run) Seal(outcome *wire.Outcome, key []byte) ([]byte, error) {
	aead, err := sealer(key)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, wire.Marshal(outcome), r.ID[:]), nil
}

// Unseal reverses [Run.Seal].
func (r *Run) Unseal(sealed, key []byte) (*wire.Outcome, error) {
	outcome := &wire.Outcome{}
	aead, err := sealer(key)
	if err == nil {
		sealed, err = aead.Open(nil, nil, sealed, r.ID[:])
	}
	if err != nil || proto.Unmarshal(sealed, outcome) != nil {
		return nil, errors.New("the outcome that the authority holds is not the cloud's")
	}
	return outcome, nil
}
