package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/retake-dev/retake/internal/run"
)

func call(name string, argument int) *Step {
	input := fmt.Sprint(argument)
	return &Step{Step: &run.Step{Kind: run.ToolStep}, name: name, input: input, key: name + input, inputWords: sketchOf(input)}
}

// Few distinct calls leave no anchors, and many give plenty.
func TestExtraStepsDoNotShiftTheRest(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		distinct, shared := []int{1, 3, 1 << 30}[seed%3], random.IntN(400)
		var a, b []*Step
		for range shared {
			argument := random.IntN(distinct)
			a, b = append(a, call("both", argument)), append(b, call("both", argument))
		}
		for range random.IntN(20) {
			a = slices.Insert(a, random.IntN(len(a)+1), call("a", 0))
			b = slices.Insert(b, random.IntN(len(b)+1), call("b", 0))
		}
		var gotA, gotB []*Step
		equal := 0
		for _, pair := range align(a, b) {
			if pair.A != nil {
				gotA = append(gotA, pair.A)
			}
			if pair.B != nil {
				gotB = append(gotB, pair.B)
			}
			if pair.A != nil && pair.B != nil && pair.A.key == pair.B.key {
				equal++
			}
		}
		if !slices.Equal(gotA, a) || !slices.Equal(gotB, b) {
			t.Fatalf("seed %d: the pairs do not hold each step once and in order", seed)
		}
		if equal != shared {
			t.Errorf("seed %d: %d of %d shared steps are paired", seed, equal, shared)
		}
	}
}
