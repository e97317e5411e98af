package retake

// SideEffectLevel says what a tool does to the world. Empty is undeclared.
type SideEffectLevel string

// The levels, from the mildest to the strictest.
const (
	// None computes its result from its arguments. Its default is ReExecute.
	None SideEffectLevel = "none"
	// ReadOnly reads the world. Its default is ReuseResult.
	ReadOnly SideEffectLevel = "read_only"
	// ExpensiveRead reads at a cost in time or money. Its default is ReuseResult.
	ExpensiveRead SideEffectLevel = "expensive_read"
	// Write changes something. Its default is ForbidReplay.
	Write SideEffectLevel = "write"
	// ExternalIrreversible does what cannot be undone. Its default is ForbidReplay.
	ExternalIrreversible SideEffectLevel = "external_irreversible"
)

var levels = []SideEffectLevel{None, ReadOnly, ExpensiveRead, Write, ExternalIrreversible}

// ReplayPolicy says what a fork does with a call. Empty is the level's default.
type ReplayPolicy string

// The policies.
const (
	// ReuseResult returns the recorded result of a call with equal arguments.
	ReuseResult ReplayPolicy = "reuse_result"
	// ReExecute runs the tool.
	ReExecute ReplayPolicy = "re_execute"
	// MockResult returns what --mock-tool supplies.
	MockResult ReplayPolicy = "mock_result"
	// ManualConfirm asks a person.
	ManualConfirm ReplayPolicy = "manual_confirm"
	// ForbidReplay stops the fork.
	ForbidReplay ReplayPolicy = "forbid_replay"
)

var policies = []ReplayPolicy{ReuseResult, ReExecute, MockResult, ManualConfirm, ForbidReplay}
