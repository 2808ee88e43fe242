package wire

import (
	"errors"

	"github.com/soothsum/soothsum/internal/mask"
)

// Key cuts the answer to a request out of masks, which gives the sum of the
// named seats' masks over the first n words.
func (r *Run) Key(request *KeyRequest, masks func(round mask.Round, n int) mask.Words) mask.Words {
	round := mask.Round{Run: r.ID, Number: int(request.Round), Digest: [32]byte(request.Digest)}
	switch {
	case request.Round > 0:
		return masks(round, int(request.Words))
	case len(request.Kept) == 0:
		return masks(round, r.Plan.CountWords())
	default:
		return r.Plan.KeptValues(masks(round, r.Plan.OpeningWords()), request.Kept)
	}
}

// MaxKeyBytes caps the authority's answer to a key request.
func (r *Run) MaxKeyBytes() int {
	return max(r.Plan.MaxWords()*mask.WordBytes, mask.CloudSecrets*mask.SecretBytes)
}

// Masker is the secrets in a user's grant for this run.
func (r *Run) Masker(grant *Grant) (mask.Masker, error) {
	hand := mask.Hand{Add: grant.Subset, Subtract: grant.Subtract}
	switch {
	case r.Task.Dealt() && hand.Valid():
		return hand, nil
	case !r.Task.Dealt() && len(grant.Subset) == len(mask.Subset{}):
		return (*mask.Subset)(grant.Subset), nil
	}
	return nil, errors.New("the authority's secrets are malformed")
}
