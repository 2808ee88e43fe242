package soothsum_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func TestSpreadAndBandAreSigned(t *testing.T) {
	terms := task.Default()
	terms.Name, terms.Range, terms.Map = "air", []float64{0, 100}, &task.Map{North: 0.01, East: 0.01}
	terms.Bands = []task.Band{{Name: "=good", UpTo: new(15.0)}, {Name: "poor"}}
	result := &task.Result{Task: &terms, Converged: true, Truths: []task.Truth{{Value: 10, Uncertainty: 1, Spread: 4.25, Observers: 3}}}
	key, _, _ := crypto.GenerateEd25519Key(nil)
	id, _ := peer.IDFromPrivateKey(key)
	receipt := wire.Receipt{Format: wire.PlainReceipt, Task: "air", Cloud: wire.Statement{Signer: id}, Authorities: []wire.Statement{{Signer: id}}}
	receipt.Cloud, _ = receipt.Sign(key, history.WithDigests(wire.Statement{}, result))
	receipt.Authorities[0], _ = receipt.Sign(key, wire.Statement{})
	for _, name := range []string{"air.csv", "air.json", "air.geojson"} {
		path := filepath.Join(t.TempDir(), name)
		if err := result.Write(path, task.PublicFile); err != nil {
			t.Fatal(err)
		}
		written, _ := os.ReadFile(path)
		for _, edit := range [][2]string{{"", ""}, {"4.25", "4.5"}, {"=good", "=poor"}} {
			if err := os.WriteFile(path, []byte(strings.Replace(string(written), edit[0], edit[1], 1)), 0o600); err != nil {
				t.Fatal(err)
			}
			sheet, err := task.ReadSheet(path)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := soothsum.Verify(sheet.Lines, receipt.JSON()); (err == nil) != (edit[0] == edit[1]) {
				t.Errorf("%s with %q for %q: %v", name, edit[1], edit[0], err)
			}
		}
	}
}
