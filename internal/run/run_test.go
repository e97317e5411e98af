package run

import (
	"strings"
	"testing"
)

func TestCanonical(t *testing.T) {
	for _, same := range [][2]string{
		{`{"b": 1, "a": [1.0, 1e2, "\u00e9"]}`, `{"a":[1,100,"é"],"b":1}`},
		{``, `{ }`},
		{`0.50`, `5e-1`},
	} {
		if a, b := Canonical(same[0]), Canonical(same[1]); a != b {
			t.Errorf("%s and %s differ", a, b)
		}
	}
	for _, different := range [][2]string{
		{`9007199254740993`, `9007199254740992`},
		{`0.1000000000000000001`, `0.1`},
		{`[1,2]`, `[2,1]`},
		{`"1"`, `1`},
		{`free  text`, `free text`},
	} {
		if Canonical(different[0]) == Canonical(different[1]) {
			t.Errorf("%s and %s count as equal", different[0], different[1])
		}
	}
}

func FuzzCanonical(f *testing.F) {
	f.Add(`{"a":1e999999999,"b":[-0.0,"\ud800"]}`)
	f.Add(strings.Repeat("[", MaxNesting+1))
	f.Fuzz(func(t *testing.T, args string) {
		if once := Canonical(args); Canonical(once) != once {
			t.Errorf("%q is not stable: %q", args, once)
		}
	})
}

func TestTooDeepIgnoresBracketsInStrings(t *testing.T) {
	brackets := strings.Repeat("[", MaxNesting+1)
	if !TooDeep(brackets) || TooDeep(`"\"`+brackets+`"`) || TooDeep(brackets[1:]) {
		t.Error("wrong depth")
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("a\x1b[2J\r\n\u009b\u202e中\t"), `a\x1b[2J`+"\n"+`\x9b\u202e中`+"\t"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACheckpointAfterACallFollowsItsInnerSteps(t *testing.T) {
	done := &Call{Name: "script", Result: &Result{}}
	steps := []Step{{Owner: "run-abcdef", Parent: NoStep, Call: done}, {Parent: 0, Call: done}, {Parent: 1, Call: done}, {Parent: NoStep, Call: done}}
	if after, err := FindCheckpoint(steps, "ckp-abcd-0a"); err != nil || after.History != 3 {
		t.Errorf("got %+v, %v", after, err)
	}
	if _, err := FindCheckpoint(steps, "ckp-ffff-0a"); ExitCode(err) != ExitUsage {
		t.Errorf("another run's checkpoint gave %v", err)
	}
}
