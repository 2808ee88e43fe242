package soothsum_test

import (
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func TestOnlyEmptyLinesCanBeLeftOut(t *testing.T) {
	a, b := task.Line{Object: "a", Value: "1", Status: "ok"}, task.Line{Object: "b", Value: "2", Status: "ok"}
	c, d := task.Line{Object: "c", Status: "withheld"}, task.Line{Object: "d", Status: "withheld"}
	own := task.Line{Object: "c", Value: "3", Status: "own"}
	key, _, _ := crypto.GenerateEd25519Key(nil)
	id, _ := peer.IDFromPrivateKey(key)
	receipt := wire.Receipt{Format: wire.PlainReceipt, Task: "t", Cloud: wire.Statement{Signer: id}, Authorities: []wire.Statement{{Signer: id}}}
	var statement wire.Statement
	whole := slices.Values([]task.Line{a, b, c, d})
	statement.Result, _ = results.Digest(whole)
	statement.Published, _ = results.DigestPublished(whole)
	receipt.Cloud, _ = receipt.Sign(key, statement)
	receipt.Authorities[0], _ = receipt.Sign(key, wire.Statement{})
	for _, file := range []struct {
		lines []task.Line
		sound bool
	}{
		{[]task.Line{a, b, c, d}, true}, {[]task.Line{a, b}, true}, {[]task.Line{a, b, own}, true},
		{[]task.Line{a}, false}, {[]task.Line{a, b, c}, false}, {[]task.Line{a, c, d}, false}, {nil, false},
	} {
		if _, err := soothsum.Verify(slices.Values(file.lines), receipt.JSON()); (err == nil) != file.sound {
			t.Errorf("%v: %v", file.lines, err)
		}
	}
	receipt.Cloud.Published, _ = results.DigestPublished(slices.Values([]task.Line{a}))
	if _, err := soothsum.Verify(slices.Values([]task.Line{a}), receipt.JSON()); err == nil {
		t.Error("the digest of the published lines is not signed")
	}
}
