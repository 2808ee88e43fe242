package rounds

import (
	"context"
	"io"
	"math/bits"
	"os"
	"sync"
	"time"

	pool "github.com/libp2p/go-buffer-pool"
	"golang.org/x/sync/semaphore"

	"github.com/soothsum/soothsum/internal/mask"
)

const (
	// intakeBytes is the memory for uploads that are still arriving.
	intakeBytes = 64 << 20
	// roomWait is how long an upload waits for some of it. On quick links that is enough, and far cheaper than the disk.
	roomWait = time.Second
)

// intake holds each upload until it is whole, because half an upload must
// never touch the sum. Beyond a fixed amount of memory uploads wait on disk,
// so memory does not grow with the crowd, and a stalled user holds nobody up for long.
type intake struct {
	dir  string
	room *semaphore.Weighted
	// draining lets one upload at a time come back from the disk.
	draining sync.Mutex
}

func newIntake(dir string) *intake {
	return &intake{dir: dir, room: semaphore.NewWeighted(intakeBytes)}
}

// receive reads size bytes and lends them to use, if they all arrive.
func (in *intake) receive(from io.Reader, size int, use func(mask.Words)) error {
	held := int64(1) << bits.Len(uint(max(size, 1)-1)) // the pool rounds up to a power of two
	if in.room.TryAcquire(held) || in.awaitRoom(held) {
		defer in.room.Release(held)
		return buffer(from, size, use)
	}
	spool, err := os.CreateTemp(in.dir, "upload-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, a crash leaves nothing behind.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	// Without ReadFrom, which would report the stream's errors as the file's.
	if _, err := io.CopyN(struct{ io.Writer }{spool}, from, int64(size)); err != nil {
		return err
	}
	in.draining.Lock()
	defer in.draining.Unlock()
	return buffer(io.NewSectionReader(spool, 0, int64(size)), size, use)
}

func (in *intake) awaitRoom(bytes int64) (acquired bool) {
	ctx, stop := context.WithTimeout(context.Background(), roomWait)
	defer stop()
	return bytes <= intakeBytes && in.room.Acquire(ctx, bytes) == nil
}

func buffer(from io.Reader, size int, use func(mask.Words)) error {
	upload := pool.Get(size)
	defer pool.Put(upload)
	if _, err := io.ReadFull(from, upload); err != nil {
		return err
	}
	use(upload)
	return nil
}
