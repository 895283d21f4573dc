// Package inventory owns the record of which objects each cache volume holds,
// in PostgreSQL or SQLite. It never touches the objects themselves.
package inventory

import (
	"context"
	"errors"
	"time"
)

// ErrUnknown says that the inventory has no record of an object.
var ErrUnknown = errors.New("not in the inventory")

// Object is one file's record for one volume. The record outlives the cached
// copy, so that the next copy is checked against the same checksum.
type Object struct {
	Volume string
	// ID is the file's id and path, joined by a slash.
	ID        string
	SizeBytes int64
	// Checksum is the SHA-256 of the content, in hexadecimal.
	Checksum string
	Cached   bool
	// LastUsed is kept to the microsecond.
	LastUsed time.Time
}

// Inventory is safe for concurrent use, by several processes too.
type Inventory interface {
	// Find returns an object's record, or ErrUnknown.
	Find(ctx context.Context, volume, id string) (Object, error)
	// Save adds or replaces a record.
	Save(ctx context.Context, o Object) error
	// Touch moves the last use of objects forward, by id, and never back.
	Touch(ctx context.Context, volume string, uses map[string]time.Time) error
	// Plan lists the cached objects that must go for the rest to fit in
	// limitBytes, the least recently used first.
	Plan(ctx context.Context, volume string, limitBytes int64) ([]Object, error)
	// Release marks o as no longer cached, unless it was saved or used since it
	// was read: then someone may have put a new copy in place.
	Release(ctx context.Context, o Object) error
	Close() error
}

// NoPool is the pool size that opens a new connection for every query.
const NoPool = 0
