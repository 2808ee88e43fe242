package state

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

var damages = flag.Int("damages", 1500, "how many ways TestDamageIsRefusedOrHarmless tries")

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	path := filepath.Join(dir, "state.db")
	store, err := Open(dir, "ta")
	if err != nil {
		t.Fatal(err)
	}
	var records []Record
	for i := range 150 {
		records = append(records, Record{fmt.Sprintf("key/%03d", i), bytes.Repeat([]byte{byte(i)}, []int{0, 40, 40, 40, 200, 200, 5000}[i%7*min(i%5, 1)])})
	}
	// bbolt goes back one save if the last one's first page is damaged, as after a power cut.
	err = errors.Join(store.Save(records...), store.Save(Record{Key: "none"}), store.Close())
	sound, readErr := os.ReadFile(path)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	sound = sound[:(len(bytes.TrimRight(sound, "\x00"))/4096+1)*4096]
	refused := 0
	for trial := range *damages {
		file, page := bytes.Clone(sound), 4096*random.IntN(len(sound)/4096)
		switch trial % 5 {
		case 0:
			file = file[:min(trial*trial/5, page+random.IntN(2)*random.IntN(4096))]
		case 1:
			clear(file[page : page+4096])
		case 2:
			for i := page + random.IntN(100); i < page+4096; i++ {
				file[i] = byte(random.Uint32())
			}
		default:
			file[page+random.IntN([]int{64, 4096}[trial%2])] ^= 1 << random.IntN(8)
		}
		if err := errors.Join(os.Remove(path), os.WriteFile(path, file, 0o600)); err != nil {
			t.Fatal(err)
		}
		store, err := Open(dir, "ta")
		if err != nil {
			refused++
			if left, _ := os.ReadFile(path); !regexp.MustCompile(`\A.*(is cut short or damaged|upgrade peer).*\z`).MatchString(err.Error()) || !bytes.Equal(left, file) {
				t.Fatalf("trial %d: %v", trial, err)
			}
			continue
		}
		got, err := store.Load("")
		if store.Close(); err != nil || !slices.EqualFunc(got, records, func(a, b Record) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) }) {
			t.Fatalf("trial %d opened with other records: %v", trial, err)
		}
	}
	if refused < *damages/2 {
		t.Errorf("only %d were refused", refused)
	}
}
