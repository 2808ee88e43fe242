package truth

import "math"

// A user's standing is its reliability in earlier windows of a recurring task.
// It stays on the user's device, and only ever lowers that user's own weight.
const (
	// memory is the share of the standing that outlasts a window. So one bad
	// window is forgotten in about three.
	memory = 0.6
	// standingReadings is how many readings of the present window say as much
	// about a sensor as its standing does.
	standingReadings = 8
	// averageStanding is that of a user with the crowd's typical error.
	averageStanding, leastStanding = 0.5, 0.01
)

// NextStanding adds a window's reliability score to a standing, which is zero at first.
func NextStanding(standing, score float64) float64 {
	if standing == 0 {
		standing = averageStanding
	}
	return max(memory*standing+(1-memory)*score, leastStanding)
}

// Remember gives the user its standing, before the first round.
func (u *User) Remember(standing float64) { u.standing = standing }

// discount scales down whatever is added to the user's objects before apply is
// called, and leaves the cover noise that they already hold.
func (u *User) discount(objects []float64) (apply func()) {
	if u.standing == 0 || u.standing >= averageStanding || len(objects) == 0 {
		return func() {}
	}
	trust := math.Pow(u.standing/averageStanding, standingReadings/float64(standingReadings+len(u.readings)))
	var cover []float64
	for _, r := range u.readings {
		cover = append(cover, u.setup.words(objects, r.Object)...)
	}
	return func() {
		for _, r := range u.readings {
			words := u.setup.words(objects, r.Object)
			for i, noise := range cover[:len(words)] {
				words[i] = noise + trust*(words[i]-noise)
			}
			cover = cover[len(words):]
		}
	}
}
