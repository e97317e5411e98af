package e2e

import (
	"testing"

	"github.com/retake-dev/retake/internal/testkit/world"
)

// programs is filled by the files that define the tests' programs.
var programs = map[string]func() int{}

func TestMain(m *testing.M) { world.Main(m, programs) }
