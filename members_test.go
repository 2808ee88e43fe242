package soothsum_test

import (
	"context"
	"strings"
	"testing"

	"github.com/soothsum/soothsum"
)

func TestAnOperatorLooksAfterMembers(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs an authority")
	}
	authority := &soothsum.Authority{}
	authority.Dir, authority.Listen = t.TempDir(), []string{"/ip4/127.0.0.1/tcp/0"}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- authority.Serve(ctx) }()
	defer func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	}()

	invites := must(authority.Invite(ctx, soothsum.Invitation{Names: []string{"bob", "ann"}}))
	fresh := must(authority.Invite(ctx, soothsum.Invitation{Replace: "bob"}))
	all, bob := must(authority.Members(ctx)), must(authority.Members(ctx, invites[0], fresh[0]))
	if len(all) != 2 || len(bob) != 1 || bob[0].Name != "bob" || !bob[0].Seen.IsZero() || fresh[0] == invites[0] {
		t.Errorf("the members are %+v, and bob's invites belong to %+v", all, bob)
	}
	for reason, invitation := range map[string]soothsum.Invitation{
		"is empty":      {Names: []string{}},
		"listed twice":  {Names: []string{"cy", "cy"}},
		"is for users":  {Replace: "bob", Cloud: true},
		"either for":    {Replace: "bob", Names: []string{"cy"}},
		"no invite has": {Replace: "cy"},
	} {
		texts, err := authority.Invite(ctx, invitation)
		if err == nil || !strings.Contains(err.Error(), reason) || texts != nil {
			t.Errorf("got %v, and wanted %q", err, reason)
		}
	}
}
