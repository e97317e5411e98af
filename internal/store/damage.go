package store

import (
	"errors"
	"fmt"
	"strings"
)

// ErrDamaged is in the chain of every error about stored data that is missing
// or is not what was written.
var ErrDamaged = errors.New("damaged")

const damageAdvice = "; `retake check` names the runs that this affects, and what to do"

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %w%s", ErrDamaged, fmt.Errorf(format, args...), damageAdvice)
}

// cause words an error for a check's own report.
func cause(err error) string {
	return strings.NewReplacer(damageAdvice, "", ErrDamaged.Error()+": ", "").Replace(err.Error())
}
