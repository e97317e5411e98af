package workspace

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/retake-dev/retake/internal/store"
)

const maxDiffBytes = 1 << 20

// Diff shows a change as a unified diff. It says in words what one cannot show.
func (c Change) Diff(ctx context.Context, st *store.Store) (string, error) {
	var note string
	if before, after := summary(c.Before), summary(c.After); before != after && (c.Kind == Modified || c.Before.Content.IsZero() && c.After.Content.IsZero()) {
		note = before + " → " + after + "\n"
	}
	if c.Before.Content.ID == c.After.Content.ID {
		return strings.TrimSuffix(note, "\n"), nil
	}
	sizes := fmt.Sprintf("%d → %d bytes", c.Before.Content.Size, c.After.Content.Size)
	if max(c.Before.Content.Size, c.After.Content.Size) > maxDiffBytes {
		return note + "too large to show: " + sizes, nil
	}
	var texts []string
	for _, file := range []store.File{c.Before, c.After} {
		content, err := st.Read(ctx, file.Content)
		if err != nil {
			return "", err
		}
		if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return note + "binary: " + sizes, nil
		}
		texts = append(texts, string(content))
	}
	return note + udiff.Unified("a/"+c.Path, "b/"+c.Path, texts[0], texts[1]), nil
}

func summary(file store.File) string {
	switch file.Type {
	case store.Absent:
		return "nothing"
	case store.Link:
		return "link to " + file.Target
	}
	return fmt.Sprintf("%s with mode %03o", file.Type, uint32(file.Perm))
}
