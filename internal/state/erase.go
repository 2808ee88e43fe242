//go:build !js

package state

import (
	"errors"
	"fmt"
	"os"

	"go.etcd.io/bbolt"
)

// Erase overwrites what has been deleted, which bbolt leaves in its free pages until it reuses them.
// A file system or a drive may still keep copies of its own.
func (s *Store) Erase() error {
	s.erasing.Lock() // a reader may be using pages that have just been freed
	defer s.erasing.Unlock()
	tx, err := s.db.Begin(true)
	if err == nil {
		err = errors.Join(zeroFreePages(tx), tx.Rollback())
	}
	if err != nil {
		return fmt.Errorf("cannot erase the deleted state in %s: %w", s.dir, err)
	}
	return nil
}

func zeroFreePages(tx *bbolt.Tx) error {
	file, err := os.OpenFile(tx.DB().Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	zeros := make([]byte, tx.DB().Info().PageSize)
	for id := 0; err == nil && int64(id)*int64(len(zeros)) < tx.Size(); id++ {
		page, pageErr := tx.Page(id)
		if err = pageErr; err == nil && page.Type == "free" {
			_, err = file.WriteAt(zeros, int64(id)*int64(len(zeros)))
		}
	}
	return errors.Join(err, file.Sync(), file.Close())
}
