//go:build !js

package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

var (
	damages    = flag.Int("damages", 1500, "how many ways TestDamageIsRefusedOrHarmless tries")
	damageSeed = flag.Uint64("damage-seed", 1, "which ways it tries")
)

// soundStore makes a store with branches, long pages and both kinds of bucket, and returns its file.
func soundStore(t *testing.T, dir string) (sound []byte, records []Record) {
	store, err := Open(dir, "ta")
	if err != nil {
		t.Fatal(err)
	}
	var saves [][]Record
	for i := range 150 {
		record := Record{fmt.Sprintf("key/%03d", i), bytes.Repeat([]byte{byte(i)}, []int{0, 40, 40, 40, 200, 200, 5000}[i%7*min(i%5, 1)])}
		// bbolt places the buckets of one save in a map's order. With one new bucket a save, every run makes the same file.
		if i == 0 || len(record.Value) > largeValue {
			saves = append(saves, nil)
		}
		records, saves[len(saves)-1] = append(records, record), append(saves[len(saves)-1], record)
	}
	// bbolt goes back one save if the last one's first page is damaged, as after a power cut.
	for _, save := range append(saves, []Record{{Key: "none"}}) {
		err = errors.Join(err, store.Save(save...))
	}
	err = errors.Join(err, store.Close())
	sound, readErr := os.ReadFile(filepath.Join(dir, "state.db"))
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	return sound[:(len(bytes.TrimRight(sound, "\x00"))/4096+1)*4096], records
}

func TestPagesThatAreNoTreeAreRefused(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "state.db")
	sound, _ := soundStore(t, dir)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	var root, branch uint64
	pageSize := uint64(db.Info().PageSize)
	if err := errors.Join(db.View(func(tx *bbolt.Tx) error {
		root, branch = uint64(tx.Cursor().Bucket().Root()), uint64(tx.Bucket(recordsBucket).Root())
		return nil
	}), db.Close()); err != nil {
		t.Fatal(err)
	}
	if binary.NativeEndian.Uint16(sound[branch*pageSize+8:]) != branchPage {
		t.Skip("this machine's pages are too large for the records to need a branch")
	}
	firstChild := branch*pageSize + pageHeader + 8
	valueOf := func(bucket []byte) uint64 {
		return root*pageSize + uint64(bytes.Index(sound[root*pageSize:], bucket)+len(bucket))
	}
	point := func(at, to uint64) func([]byte) {
		return func(file []byte) { binary.NativeEndian.PutUint64(file[at:], to) }
	}
	for name, damage := range map[string]func(file []byte){
		"a branch is its own child":       point(firstChild, branch),
		"a branch leads back to the root": point(firstChild, root),
		"a bucket holds itself":           point(valueOf(recordsBucket), root),
		"a page has two parents":          point(firstChild+elementSize, binary.NativeEndian.Uint64(sound[firstChild:])),
		"a child is past the end":         point(firstChild, 1<<63),
		// Every record can still be looked up.
		"a branch's first key is too high": func(file []byte) {
			element := file[branch*pageSize+pageHeader:]
			element[uint32At(element, 0)+uint32At(element, 4)-1]++
		},
		"an inline page is its own child": func(file []byte) {
			page := file[valueOf(metaBucket)+bucketHeader:]
			binary.NativeEndian.PutUint16(page[8:], branchPage)
			binary.NativeEndian.PutUint16(page[10:], 1)
			clear(page[pageHeader : pageHeader+elementSize])
		},
	} {
		file := bytes.Clone(sound)
		damage(file)
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(dir, "ta"); err == nil || !strings.Contains(err.Error(), "is cut short or damaged") {
			t.Fatalf("%s: %v", name, err)
		}
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(*damageSeed, 1))
	path := filepath.Join(dir, "state.db")
	sound, records := soundStore(t, dir)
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

func TestASoundStoreIsNeverRefused(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(*damageSeed, 2))
	for trial := range 100 {
		store, err := Open(dir, "ta")
		if err != nil {
			t.Fatalf("after %d saves: %v", trial, err)
		}
		// Long keys make the tree deep, and deleting by prefix makes its pages merge.
		records := []Record{{Key: fmt.Sprint(random.IntN(12))}}
		for range random.IntN(100) {
			key := fmt.Sprint(random.IntN(1000), strings.Repeat("/", random.IntN(300)))
			records = append(records, Record{key, make([]byte, []int{0, 40, 900, 9000}[random.IntN(4)])})
		}
		if err := errors.Join(store.Save(records...), store.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
