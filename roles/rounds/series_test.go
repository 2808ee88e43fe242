package rounds_test

import (
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const every = time.Minute

var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// window is the w-th of a recurring task.
func window(objects, w int) *task.Task {
	series := newTask(objects, func(t *task.Task) {
		t.Every.Duration, t.JoinDeadline.Duration, t.PublicPlaces = every, 40*time.Millisecond, true
	})
	return series.Window(newYear.Add(time.Duration(w) * every))
}

// spy is a cloud that anyone could dial, and that notes all that it learns of its callers.
type spy struct {
	*bootstrap.Node
	site   *site
	invite wire.Invite
	seen   chan sighting
}

type sighting struct {
	id    peer.ID
	route string
	// addresses are those that identify and the DHT give for the caller.
	addresses string
	// traits are all else that it says of itself.
	traits string
}

func newSpy(s *site) *spy {
	node := must(bootstrap.New(bootstrap.Config{Identity: must(bootstrap.NewIdentity()), Bootstrap: s.invites(wire.User, 1)[0].Bootstrap, Server: true, Progress: log.New(io.Discard, "", 0)}))
	s.t.Cleanup(func() { node.Close() })
	c := &spy{Node: node, site: s, invite: s.invites(wire.Cloud, 1)[0], seen: make(chan sighting, 100)}
	node.Host.SetStreamHandler(wire.CloudProtocol, c.study)
	check(s.t, node.Listen(anyPort))
	return c
}

func (c *spy) study(conn network.Stream) {
	defer conn.Close()
	id, stream, store := conn.Conn().RemotePeer(), wire.NewStream(conn), c.Host.Peerstore()
	var join wire.ToCloud
	_ = wire.ReceiveGreeting(conn, stream, &join)
	<-c.Identified(conn.Conn())
	agent, _ := store.Get(id, "AgentVersion")
	protocols := must(store.GetProtocols(id))
	slices.Sort(protocols)
	// Another node asks the DHT, since this one would answer from its own connection.
	asker := c.site.visitor()
	_ = asker.Find(c.site.t.Context(), id)
	c.seen <- sighting{
		id: id, route: conn.Conn().RemoteMultiaddr().String(), addresses: fmt.Sprint(store.Addrs(id), asker.Host.Peerstore().Addrs(id)),
		traits: fmt.Sprint(agent, protocols, join.GetJoin().GetFromRound(), len(join.GetJoin().GetTickets())),
	}
	_ = stream.Send(wire.Refuse(wire.ErrTooFewUsers, wire.Refusal_FAILED), nil)
}

// open offers a run, and returns what it learns of that many callers.
func (c *spy) open(terms *task.Task, callers int) (sightings []sighting) {
	t := c.site.t
	stream := wire.NewStream(must(c.Open(t.Context(), "", c.invite.Authority, wire.AuthorityProtocol, time.Minute)))
	check(t, stream.Greet(c.invite.Hello(nil)))
	check(t, stream.Send(&wire.ToAuthority{Kind: &wire.ToAuthority_Admit{Admit: &wire.Admit{Now: time.Now().UnixNano()}}}, must(roles.NewRun(terms, nil, [16]byte{}, c.Host.ID(), c.invite.Authority)).Bytes))
	admitted, _, err := stream.ReceiveFromAuthority(0)
	c.StayReachable(t.Context(), must(admitted, err).GetAdmitted())
	for range callers {
		sightings = append(sightings, <-c.seen)
	}
	return sightings
}

func TestNothingThatTheCloudReceivesLocatesOrLinksAUser(t *testing.T) {
	const users, windows = 3, 3
	s := &site{t: t, dir: t.TempDir()}
	s.startAuthority()
	s.meetingPoint = s.invites(wire.User, 1)[0].Bootstrap
	cloud, configs := newSpy(s), s.userConfigs(newTask(2), newCrowd(users+1, 2, seesAll))

	s.startUsers(configs[users])
	if direct := cloud.open(newTask(2), 1)[0]; strings.Contains(direct.route, "p2p-circuit") {
		t.Fatalf("for a single run, a user should dial this cloud directly, and came by %s", direct.route)
	}
	cloud = newSpy(s)
	for k := range users {
		configs[k].Join, configs[k].Readings = "series", task.Window(func(start, _ time.Time) (task.Rows, error) { return task.Rows{{Object: "o0", Time: start}}, nil })
	}
	s.startUsers(configs[:users]...)
	ids, alike := map[peer.ID]bool{}, map[string]bool{}
	for w := range windows {
		terms := window(2, w)
		terms.Name = "series"
		for _, seen := range cloud.open(terms, users) {
			ids[seen.id], alike[seen.route+seen.traits] = true, true
			if want := s.meetingPoint[0].String() + "/p2p-circuit"; seen.route != want || seen.addresses != "[] []" {
				t.Errorf("a user came by %s, with the addresses %s", seen.route, seen.addresses)
			}
		}
	}
	if len(ids) != users*windows || len(alike) != 1 {
		t.Errorf("%d callers had %d peer IDs, and differed as in %v", users*windows, len(ids), alike)
	}
}

func TestTheAuthorityKeepsLittleOfOldWindowsAndStillRefusesReruns(t *testing.T) {
	a, crowd := newAuthority(), newCrowd(6, 2, seesAll)
	play := func(w, users int) *world {
		world := newWorld(t, a, window(2, w), crowd[:users]).play()
		a.End(world.run.ID)
		a.restart()
		return world
	}
	for w := range 60 {
		check(t, play(w, 5+w%2).failure)
	}
	openings := slices.DeleteFunc(a.Disk.Load(""), func(r state.Record) bool { return !strings.HasPrefix(r.Key, "opening/") })
	if len(openings) != 25 {
		t.Errorf("the authority keeps %d openings", len(openings))
	}
	wantError(t, play(59, 5).failure, "the cohorts differ by only 1")
	wantError(t, play(3, 5).failure, "covers old windows")
}

// With one reading a window, a window alone cannot tell which of three sensors is the noisy one.
func TestReliabilityCarriesOverAndRecovers(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
	const cells, windows, badWindow = 12, 24, 15
	errorOver := func(remember bool) (sum float64, standings []float64) {
		random, a, standing := rand.New(rand.NewPCG(1, 1)), newAuthority(), make([][]float64, 3*cells)
		for w := range windows {
			crowd := make([][]task.Reading, len(standing))
			for k := range crowd {
				noise := map[bool]float64{true: 6, false: 1}[k%3 == 2]
				if k == 0 && w == badWindow {
					noise = 1000
				}
				crowd[k] = []task.Reading{{Object: k / 3, Value: min(max(50+noise*random.NormFloat64(), 0), 100)}}
			}
			world := newWorld(t, a, window(cells, w), crowd)
			for k, p := range world.players {
				p.saved.Standing = standing[k]
				world.boot(p)
			}
			a.End(world.play().run.ID)
			for k, p := range world.players {
				if remember {
					standing[k] = p.outcome.Standing
				}
			}
			for _, found := range world.result.Truths {
				sum += math.Abs(found.Value - 50)
			}
			standings = append(standings, world.players[0].outcome.Standing[0])
		}
		return sum, standings
	}
	forgetful, _ := errorOver(false)
	remembering, standing := errorOver(true)
	t.Logf("the error is %.2f of that with no memory; the standing around a bad window is %.2f", remembering/forgetful, standing[badWindow-1:badWindow+5])
	if remembering > 0.93*forgetful {
		t.Error("memory does not help")
	}
	if before := standing[badWindow-1]; standing[badWindow] > 0.7*before || standing[badWindow+4] < 0.85*before {
		t.Error("the standing should fall, and then recover")
	}
}
