package store

import (
	"errors"
	"fmt"
)

// ErrDamaged is in the chain of every error about stored data that is missing
// or is not what was written.
var ErrDamaged = errors.New("damaged")

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %w; restore the store from a backup, or record the run again", ErrDamaged, fmt.Errorf(format, args...))
}
