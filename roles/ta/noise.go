package ta

import (
	"errors"
	"fmt"

	"github.com/soothsum/soothsum/internal/noise"
)

// noiseSecret gives the secret behind a release's noise, if the run's budget
// covers that release. The first call draws it, and it is saved with the first
// release: fresh noise on a repeated request could be averaged away.
func (m *Machine) noiseSecret(r *run, release int) (secret noise.Secret, err error) {
	switch sigma, affordable := r.Plan.Sigma(release); {
	case !affordable:
		return secret, fmt.Errorf("the run's privacy budget, epsilon %g, is spent", r.Task.Epsilon)
	case sigma == 0:
		return secret, nil
	case r.opened():
	case m.policy.RehearsalNoise != nil:
		r.progress.NoiseSecret = m.policy.RehearsalNoise[:]
	default:
		fresh := noise.NewSecret()
		r.progress.NoiseSecret = fresh[:]
	}
	if len(r.progress.NoiseSecret) != len(secret) {
		return secret, errors.New("the run's saved noise is damaged")
	}
	return noise.Secret(r.progress.NoiseSecret), nil
}
