//go:build !js

package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

// writer changes records in one transaction, and keeps the checksum of them all true.
type writer struct {
	bucket   *bbolt.Bucket
	checksum uint32
}

func (w *writer) apply(record Record) error {
	key := []byte(record.Key)
	if record.Value != nil {
		return w.put(key, record.Value)
	}
	// A cursor skips entries if its bucket changes under it, so list them first.
	var doomed [][]byte
	cursor := w.bucket.Cursor()
	for k, _ := cursor.Seek(key); k != nil && bytes.HasPrefix(k, key); k, _ = cursor.Next() {
		doomed = append(doomed, k)
	}
	for _, k := range doomed {
		if err := w.remove(k); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) put(key, value []byte) error {
	if err := w.remove(key); err != nil {
		return err
	}
	w.checksum += checksumOf(key, value)
	if len(value) <= largeValue {
		return w.bucket.Put(key, value)
	}
	own, err := w.bucket.CreateBucket(key)
	if err != nil {
		return err
	}
	return own.Put(largeKey, value)
}

func (w *writer) remove(key []byte) error {
	if found, _ := w.bucket.Cursor().Seek(key); !bytes.Equal(found, key) {
		return nil
	}
	w.checksum -= checksumOf(key, get(w.bucket, key))
	if w.bucket.Bucket(key) != nil {
		return w.bucket.DeleteBucket(key)
	}
	return w.bucket.Delete(key)
}

// get's answer is valid for the transaction.
func get(bucket *bbolt.Bucket, key []byte) []byte {
	if own := bucket.Bucket(key); own != nil {
		bucket, key = own, largeKey
	}
	return bucket.Get(key)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksumOf is one record's part of the store's checksum, which is their sum.
func checksumOf(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func putChecksum(meta *bbolt.Bucket, checksum uint32) error {
	return errors.Join(meta.Put(formatKey, []byte(formatVersion)), meta.Put(checksumKey, binary.BigEndian.AppendUint32(nil, checksum)))
}
