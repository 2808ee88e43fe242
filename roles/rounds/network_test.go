package rounds_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func TestARunFinishesOnGossipAlone(t *testing.T) {
	t.Parallel()
	for _, objects := range []int{10, 2000} { // estimates inside the announcement, and apart from it
		t.Run(fmt.Sprint(objects), func(t *testing.T) {
			s, terms, crowd := newSite(t), newTask(objects), newCrowd(25, objects, seesAll)
			config := s.cloudConfig(terms, len(crowd))
			config.Protocols = cloudProtocols(0)
			c := s.startCloud(config)
			rolestest.Succeed(t, append(s.startUsers(s.userConfigs(terms, crowd)...), c)...)
			wantUndisturbed(t, c.Result(), terms, crowd)
		})
	}
}

func TestUsersFindACloudThatChangedPort(t *testing.T) {
	s, terms, crowd := newSite(t), newTask(400), newCrowd(6, 400, seesAll)
	config, configs := s.cloudConfig(terms, len(crowd)), s.userConfigs(terms, crowd)
	held, release := holdAt(t, &configs[0], 2)
	first, users := s.startCloud(config), s.startUsers(configs...)
	<-held
	first.Stop()
	// Something else takes the old port, so the cloud cannot get it by chance.
	old, _ := peer.SplitAddr(listenAddress(t, first))
	squatter := must(bootstrap.NewVisitor(nil, nil))
	defer squatter.Close()
	if err := squatter.Listen([]multiaddr.Multiaddr{old}); err != nil {
		t.Fatal(err)
	}
	config.Listen, config.Fallback = []multiaddr.Multiaddr{old}, anyPort
	second := s.startCloud(config)
	release()
	rolestest.Succeed(t, append(users, second)...)
	second.Await(t, "resuming at round 2")
	wantUndisturbed(t, second.Result(), terms, crowd)
}

func TestARunOutlivesItsAuthorityAndAUser(t *testing.T) {
	s, terms, crowd := newSite(t), newTask(20), newCrowd(5, 20, seesAll)
	configs := s.userConfigs(terms, crowd)
	crash := errors.New("crash")
	configs[0].BeforeUpload = func(round int) error {
		if round == 2 {
			return crash
		}
		return nil
	}
	c, users := s.startCloud(s.cloudConfig(terms, len(crowd))), s.startUsers(configs...)
	if err := users[0].Wait(); !errors.Is(err, crash) {
		t.Fatal(err)
	}
	s.authority.Stop()
	s.startAuthority()
	// Its file has changed meanwhile, and it must go on with what it began with.
	configs[0].BeforeUpload, configs[0].Readings = nil, configs[1].Readings
	users[0] = s.startUsers(configs[0])[0]
	rolestest.Succeed(t, append(users, c)...)
	wantUndisturbed(t, c.Result(), terms, crowd)
}

func TestAPeerWithNoTicketGetsNothing(t *testing.T) {
	s, terms, crowd := newSite(t), newTask(10), newCrowd(5, 10, seesAll)
	config, configs := s.cloudConfig(terms, len(crowd)), s.userConfigs(terms, crowd)
	c := s.startCloud(config)
	c.Await(t, "users to join")
	cloudID := must(peer.AddrInfoFromP2pAddr(listenAddress(t, c))).ID

	// The stranger has even learnt the run's ID, and so its topic.
	stranger := must(bootstrap.NewVisitor(s.meetingPoint, log.Default()))
	defer stranger.Close()
	invite := s.invites(wire.User, 1)[0]
	toAuthority := wire.NewStream(must(stranger.Open(t.Context(), "", invite.Authority, wire.AuthorityProtocol, time.Minute)))
	if err := toAuthority.Send(&wire.ToAuthority{Kind: &wire.ToAuthority_Hello{Hello: &wire.Hello{Token: invite.Token[:]}}}, nil); err != nil {
		t.Fatal(err)
	}
	offers, _, err := toAuthority.ReceiveFromAuthority(0)
	id := wire.RunID(must(offers, err).GetOffers().Offers[0].Run)
	subscription := must(must(stranger.Gossip(t.Context(), id.Topic(), func(peer.ID) bool { return true })).Subscribe())

	forged := must(wire.SignTicket(must(bootstrap.NewIdentity()), id, stranger.Host.ID(), 0, 0, [wire.PseudonymBytes]byte{}))
	for reason, tickets := range map[string][]*wire.Ticket{"a ticket from each authority is needed": nil, "not signed by this run's authority": {forged}} {
		stream := wire.NewStream(must(stranger.Open(t.Context(), "", cloudID, wire.CloudProtocol, time.Minute)))
		if err := stream.Send(&wire.ToCloud{Kind: &wire.ToCloud_Join{Join: &wire.Join{Tickets: tickets}}}, nil); err != nil {
			t.Fatal(err)
		}
		var answer wire.FromCloud
		must(stream.Receive(&answer, wire.MaxAnnouncement, 0))
		wantError(t, errors.New(answer.GetRefusal().GetReason()), reason)
		if _, err := stream.Receive(&answer, wire.MaxAnnouncement, 0); err == nil {
			t.Errorf("after its refusal, the cloud sent %v", &answer)
		}
	}

	listening, stop := context.WithCancel(t.Context())
	heard := make(chan error)
	go func() {
		_, err := subscription.Next(listening)
		heard <- err
	}()
	rolestest.Succeed(t, append(s.startUsers(configs...), c)...)
	if stop(); <-heard == nil {
		t.Error("the stranger received an announcement")
	}
}

func TestAnAuthorityServesManyTasks(t *testing.T) {
	s, crowd := newSite(t), newCrowd(5, 6, seesAll)
	air, noise := newTask(6, func(t *task.Task) { t.Name = "air" }), newTask(0, useCRH, func(t *task.Task) {
		t.Name, t.Objects = "noise", []string{"a", "b", "c", "d", "e", "f"}
	})
	airConfig := s.cloudConfig(air, 5)
	airCloud, noiseCloud := s.startCloud(airConfig), s.startCloud(s.cloudConfig(noise, 5))
	airCloud.Await(t, "users to join")
	noiseCloud.Await(t, "users to join")
	airUsers, noiseUsers := s.userConfigs(air, crowd), s.userConfigs(noise, crowd)
	err := s.startUsers(airUsers[0])[0].Wait()
	wantError(t, err, `several tasks are open: "air", "noise"`)
	wantRemedy(t, err, remedy.Join, "")
	wantError(t, s.startCloud(s.cloudConfig(air, 5)).Wait(), `task named "air" is open`)

	for k := range crowd {
		airUsers[k].Join, noiseUsers[k].Join = "air", "noise"
	}
	rolestest.Succeed(t, append(s.startUsers(append(noiseUsers, airUsers...)...), airCloud, noiseCloud)...)
	wantUndisturbed(t, airCloud.Result(), air, crowd)
	wantUndisturbed(t, noiseCloud.Result(), noise, crowd)

	// The same invites and folders serve again, with the users there first.
	for k := range airUsers {
		airUsers[k].AllowReuse = true
	}
	users := s.startUsers(airUsers...)
	users[0].Await(t, `waiting for a cloud to open task "air"`)
	rolestest.Succeed(t, append(users, s.startCloud(airConfig))...)

	airUsers[0].Dir = s.path("elsewhere")
	wantError(t, s.startUsers(airUsers[0])[0].Wait(), "invite has already been used")
}

func TestAUserRefusesAWeakTaskBeforeItContributes(t *testing.T) {
	s, terms, crowd := newSite(t), newTask(3), newCrowd(5, 3, seesAll)
	c, configs := s.startCloud(s.cloudConfig(terms, 5)), s.userConfigs(terms, crowd)
	wary := configs[0]
	wary.Floors.MinUsers = 10
	wantRemedy(t, s.startUsers(wary)[0].Wait(), remedy.MinUsers, "5")
	rolestest.Succeed(t, append(s.startUsers(configs...), c)...)
	wantUndisturbed(t, c.Result(), terms, crowd)
}

func TestAResultThatCannotBeStoredIsKept(t *testing.T) {
	s, terms, crowd := newSite(t), newTask(3), newCrowd(5, 3, seesAll)
	config, full := s.cloudConfig(terms, 5), errors.New("disk full")
	failing := start(t, func(ctx context.Context, _ *rolestest.Role, progress *log.Logger) error {
		config := config
		config.Emit = wording.To(progress)
		config.Progress, config.Store = progress, func(*task.Result) error { return full }
		_, err := cloud.Run(ctx, config)
		return err
	})
	users := s.startUsers(s.userConfigs(terms, crowd)...)
	if err := failing.Wait(); !errors.Is(err, full) {
		t.Fatal(err)
	}
	edited := config
	edited.Task = newTask(4)
	wantError(t, s.startCloud(edited).Wait(), "unfinished run")
	c := s.startCloud(config)
	rolestest.Succeed(t, append(users, c)...)
	wantUndisturbed(t, c.Result(), terms, crowd)

	files := 0
	err := filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if mode := must(must(entry, err).Info()).Mode().Perm(); entry.IsDir() && path != s.dir && mode != 0o700 || !entry.IsDir() && mode != 0o600 {
			t.Errorf("%s has mode %o", path, mode)
		}
		files++
		return nil
	})
	if err != nil || files < 20 {
		t.Errorf("saw %d state files: %v", files, err)
	}
}
