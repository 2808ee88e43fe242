package rounds

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
)

// Each of many users sends all but the last byte of a large upload, and stalls.
func TestStalledUploadsTakeBoundedMemoryAndBlockNobody(t *testing.T) {
	synctest.Test(t, stallUploads)
}

func stallUploads(t *testing.T) {
	const users, size = 64, 4 << 20
	dir := t.TempDir()
	in, upload := newIntake(dir), bytes.Repeat([]byte{1, 2, 3, 4}, size/4)
	var receivers sync.WaitGroup
	var whole sync.Map
	var senders []*io.PipeWriter
	for k := range users {
		from, sender := io.Pipe()
		senders = append(senders, sender)
		receivers.Go(func() {
			err := in.receive(from, size, func(w mask.Words) { whole.Store(k, bytes.Equal(w, upload)) })
			if finishes := k%2 == 1; finishes != (err == nil) {
				t.Errorf("user %d: %v", k, err)
			}
		})
		if _, err := sender.Write(upload[:size-1]); err != nil {
			t.Fatal(err)
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	if runtime.ReadMemStats(&memory); memory.HeapAlloc > intakeBytes+4*size {
		t.Errorf("%d MiB are held for %d MiB of uploads", memory.HeapAlloc>>20, users*size>>20)
	}

	for k, sender := range senders {
		if k%2 == 1 {
			_, _ = sender.Write(upload[size-1:])
		}
		sender.Close()
	}
	receivers.Wait()
	for k := range users {
		if intact, used := whole.Load(k); used != (k%2 == 1) || used && intact == false {
			t.Errorf("user %d: used %v, intact %v", k, used, intact)
		}
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left on disk: %v, %v", left, err)
	}
}

func TestAnUploadTakesTheRoomThatAnotherLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newIntake(filepath.Join(t.TempDir(), "missing")) // so that the disk would fail
		if !in.room.TryAcquire(intakeBytes) {
			t.Fatal("a new intake has no room")
		}
		time.AfterFunc(roomWait/2, func() { in.room.Release(intakeBytes) })
		var got string
		if err := in.receive(strings.NewReader("upload"), 6, func(w mask.Words) { got = string(w) }); err != nil || got != "upload" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
