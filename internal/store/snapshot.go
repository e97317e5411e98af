package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/retake-dev/retake/internal/run"
)

// Snapshot is a set of changes to a folder, sorted by path. Its JSON tags, and
// those of its parts, are part of the store format.
type Snapshot struct {
	TakenAt time.Time    `json:"takenAt"`
	Changes []FileChange `json:"changes,omitempty"`
}

// FileChange says what a path held and what it holds now.
type FileChange struct {
	// Path is relative to the folder, with forward slashes.
	Path   string `json:"path"`
	Before File   `json:"before,omitzero"`
	After  File   `json:"after,omitzero"`
}

// FileType says what a path holds.
type FileType string

// The types of file.
const (
	Absent  FileType = ""
	Regular FileType = "file"
	Folder  FileType = "folder"
	Link    FileType = "link"
)

// File is what a path holds. Its zero value is nothing at all.
type File struct {
	Type    FileType    `json:"type"`
	Perm    fs.FileMode `json:"perm,omitempty"`
	Content run.Body    `json:"content,omitzero"`
	Target  string      `json:"target,omitempty"`
	// Surfaced marks a file that may have existed, left out, before it was first snapshotted.
	Surfaced bool `json:"surfaced,omitempty"`
}

// Equal compares two files whose contents came from SaveContents.
func (f File) Equal(other File) bool {
	return f.Type == other.Type && f.Perm == other.Perm && f.Content.ID == other.Content.ID && f.Target == other.Target
}

// SaveContents stores the contents of files. Equal contents get equal bodies.
func (s *Store) SaveContents(ctx context.Context, contents [][]byte) ([]run.Body, error) {
	parts := make([][][]part, len(contents))
	for i, content := range contents {
		parts[i] = splitBySize(content)
	}
	bodies := make([]run.Body, len(contents))
	err := s.write(ctx, func(tx *transaction) error {
		if err := tx.sendAhead(ctx, slices.Concat(parts...)...); err != nil {
			return err
		}
		for i, content := range contents {
			if len(content) == 0 {
				continue
			}
			root, err := tx.putBody(ctx, parts[i])
			if err != nil {
				return err
			}
			bodies[i] = run.Body{ID: int64(root), Size: len(content)}
		}
		return nil
	})
	return bodies, s.explain(err)
}

// SaveSnapshot stores a snapshot whose contents came from SaveContents.
func (s *Store) SaveSnapshot(ctx context.Context, snapshot *Snapshot) (run.SnapshotID, error) {
	d, err := newDraft(snapshot)
	if err != nil {
		return 0, err
	}
	var id run.SnapshotID
	err = s.write(ctx, func(tx *transaction) error {
		if err = tx.requireContents(ctx, snapshot); err == nil {
			id, err = tx.insertSnapshot(ctx, d)
		}
		return err
	})
	if err != nil {
		return 0, s.explain(err)
	}
	return id, nil
}

func (tx *transaction) insertSnapshot(ctx context.Context, d *draft) (id run.SnapshotID, err error) {
	rec, err := d.put(ctx, tx)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRowContext(ctx, `INSERT INTO snapshots (bodies, data) VALUES ($1, $2) RETURNING id`, rec.bodies, rec.data).Scan(&id)
	return id, err
}

// Snapshot reads a snapshot. The id 0 gives one without changes.
func (s *Store) Snapshot(ctx context.Context, id run.SnapshotID) (*Snapshot, error) {
	if id == 0 {
		return &Snapshot{}, nil
	}
	var rec record
	err := s.db.QueryRowContext(ctx, `SELECT bodies, data FROM snapshots WHERE id = $1`, id).Scan(&rec.bodies, &rec.data)
	if errors.Is(err, sql.ErrNoRows) {
		err = damagedf("snapshot %d is missing", id)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	snapshot, err := decode[Snapshot](ctx, s, rec)
	if err != nil {
		return nil, s.explain(fmt.Errorf("snapshot %d: %w", id, err))
	}
	return snapshot, nil
}
