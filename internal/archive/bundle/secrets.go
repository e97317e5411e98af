package bundle

import (
	"context"

	"github.com/retake-dev/retake/internal/redact"
	"github.com/retake-dev/retake/internal/store"
)

// Redactor returns one that knows every secret that Write would remove, for a
// format that holds only a part of the run.
func Redactor(ctx context.Context, st *store.Store, ref string, options Options) (*redact.Redactor, error) {
	c, err := gather(ctx, st, ref, options)
	if err != nil {
		return nil, err
	}
	redactor := redact.New(options.Known...)
	return redactor, c.learn(ctx, redactor)
}
