package homes

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/task"
)

// A place is metres east plus i times metres north, from the middle of the map.
type place = complex128

const (
	// block is the distance between streets, in metres.
	block = 125
	// A city fills its map, up to this many metres each way.
	widestCity = 8000
	// homeSpread is the standard deviation of homes about the centre, as a share of the city's side.
	homeSpread = 0.225
	// Of each ten users, so many walk. The same share is housed in groups that just reach the floor.
	walkersInTen, groupedInTen = 3, 3
)

// An area is where the cities lie on a task's map.
type area struct {
	middle orb.Point
	// east and north are the metres in a degree.
	east, north   float64
	width, height float64
}

func areaOf(m *task.Map) area {
	middle := orb.Point{(m.West + m.East) / 2, (m.South + m.North) / 2}
	a := area{middle: middle}
	a.east = geo.Distance(middle, orb.Point{middle.Lon() + 1, middle.Lat()})
	a.north = geo.Distance(middle, orb.Point{middle.Lon(), middle.Lat() + 1})
	a.width = min(a.east*(m.East-m.West), widestCity)
	a.height = min(a.north*(m.North-m.South), widestCity)
	return a
}

func (a area) degrees(p place) (lat, lon float64) {
	return a.middle.Lat() + imag(p)/a.north, a.middle.Lon() + real(p)/a.east
}

func (a area) place(p orb.Point) place {
	return complex((p.Lon()-a.middle.Lon())*a.east, (p.Lat()-a.middle.Lat())*a.north)
}

// corner is the north-east one.
func (a area) corner() place { return complex(a.width/2, a.height/2) }

func (a area) holds(p place) bool {
	return math.Abs(real(p)) < a.width/2 && math.Abs(imag(p)) < a.height/2
}

// logDensity is that of homes, but for a constant. It is all that guessing has to go by.
func (a area) logDensity(p place) float64 {
	x, y := real(p)/(homeSpread*a.width), imag(p)/(homeSpread*a.height)
	return -(x*x + y*y) / 2
}

// address draws a place where someone may live.
func (a area) address(random *rand.Rand) place {
	for {
		p := complex(random.NormFloat64()*homeSpread*a.width, random.NormFloat64()*homeSpread*a.height)
		if a.holds(p) {
			return p
		}
	}
}

// crossing is the nearest one of two streets.
func (a area) crossing(p place) place {
	street := func(metres float64) float64 { return (math.Floor(metres/block) + 0.5) * block }
	fromCorner := p + a.corner()
	return complex(street(real(fromCorner)), street(imag(fromCorner))) - a.corner()
}

func scatter(random *rand.Rand, metres float64) place {
	return complex(metres*random.NormFloat64(), metres*random.NormFloat64())
}

// A volunteer is one made-up user.
type volunteer struct {
	home  place
	walks bool
	// isAtFloor says that its cell has just enough residents to be published.
	isAtFloor bool
	secret    []byte
}

// A city has volunteers, and air that differs from place to place but never changes.
type city struct {
	area
	random     *rand.Rand
	volunteers []volunteer
	waves      [8]struct {
		direction place
		phase     float64
	}
}

// newCity houses the users. finest has the smallest cells that the task publishes.
func newCity(a area, finest *task.Layout, users, floor int, random *rand.Rand) *city {
	c := &city{area: a, random: random, volunteers: make([]volunteer, users)}
	for i := range c.waves {
		c.waves[i].direction, c.waves[i].phase = scatter(random, 1.0/700), 2*math.Pi*random.Float64()
	}
	for k := range c.volunteers {
		c.volunteers[k].walks = k%10 < walkersInTen
		for range 16 {
			c.volunteers[k].secret = append(c.volunteers[k].secret, byte(random.Uint32()))
		}
	}
	c.house(finest, floor)
	return c
}

// house puts some users in groups of the floor's size, each in a cell of its own if it can find one.
func (c *city) house(finest *task.Layout, floor int) {
	const tries = 100
	cellOf := func(p place) int {
		cell, _ := finest.Cell(c.degrees(p))
		return cell
	}
	grouped := len(c.volunteers) * groupedInTen / 10 / floor * floor
	residents := map[int]int{}
	settle := func(k int, home place) {
		c.volunteers[k].home = home
		residents[cellOf(home)]++
	}
	for k := grouped; k < len(c.volunteers); k++ {
		settle(k, c.address(c.random))
	}
	for first := 0; first < grouped; first += floor {
		home := c.address(c.random)
		for try := 0; try < tries && residents[cellOf(home)] > 0; try++ {
			home = c.address(c.random)
		}
		for k := first; k < first+floor; k++ {
			for range tries { // a stroll that stays in the cell
				if next := home + scatter(c.random, block); c.holds(next) && cellOf(next) == cellOf(home) {
					home = next
				}
			}
			settle(k, home)
		}
	}
	for k, v := range c.volunteers {
		c.volunteers[k].isAtFloor = residents[cellOf(v.home)] == floor
	}
}

// air is the true value at a place, with a mean of 0 and a variance of 1.
func (c *city) air(p place) (value float64) {
	for _, wave := range c.waves {
		value += math.Cos(real(p*wave.direction)+wave.phase) / 2
	}
	return value
}

// route has a place for each minute of a walk along the streets, with one turn between its first and last crossings.
func (c *city) route(from, to place) (way []place) {
	const metresAMinute = 80
	first, last := c.crossing(from), c.crossing(to)
	turn := complex(real(first), imag(last))
	if c.random.IntN(2) == 0 {
		turn = complex(real(last), imag(first))
	}
	ahead := 0.0
	for _, next := range []place{first, turn, last, to} {
		length := cmplx.Abs(next - from)
		for ; ahead < length; ahead += metresAMinute {
			way = append(way, from+(next-from)*complex(ahead/length, 0))
		}
		from, ahead = next, ahead-length
	}
	return append(way, to)
}
