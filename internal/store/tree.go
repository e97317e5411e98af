package store

import (
	"context"
	"slices"
)

const (
	minGroup = 2
	maxGroup = 64
	// One ref in 1<<boundaryBits ends a group.
	boundaryBits = 3
)

// tree is a body as far as it is stored: the refs that stand for its finished
// sequences, and the levels of the last. It never changes once it is made.
type tree struct {
	finished []ref
	levels   []level
}

// level holds the loose ends of a sequence of refs, or of the groups of the level below.
type level struct{ head, tail []ref }

func (t tree) refs() []ref {
	refs := slices.Clone(t.finished)
	for _, l := range t.levels {
		refs = append(refs, l.head...)
	}
	for _, l := range slices.Backward(t.levels) {
		refs = append(refs, l.tail...)
	}
	return refs
}

// fold adds refs to a sequence, and stores its inner stretches as groups,
// level upon level. Groups end where their content says, so the next request
// finds them again. Both ends of each level stay loose: that is where a
// history grows, slides and changes, and a group there would be used only once.
func (tx *transaction) fold(ctx context.Context, levels []level, refs []ref) ([]level, error) {
	if len(refs) == 0 {
		return levels, nil
	}
	var lowest level
	if len(levels) > 0 {
		lowest, levels = levels[0], levels[1:]
	}
	if refs = slices.Concat(lowest.tail, refs); len(lowest.head) == 0 {
		length := groupLength(refs)
		lowest.head, refs = refs[:length], refs[length:]
	}
	if err := tx.sendGroupsAhead(ctx, refs); err != nil {
		return nil, err
	}
	var groups []ref
	for length := groupLength(refs); length > 0; length = groupLength(refs) {
		group, err := tx.putGroup(ctx, refs[:length])
		if err != nil {
			return nil, err
		}
		groups, refs = append(groups, group), refs[length:]
	}
	lowest.tail = refs
	levels, err := tx.fold(ctx, levels, groups)
	return slices.Concat([]level{lowest}, levels), err
}

// groupLength measures the group that refs begin with: 0 if it is unfinished.
func groupLength(refs []ref) int {
	for i := minGroup - 1; i < len(refs); i++ {
		if i+1 == maxGroup || isBoundary(refs[i]) {
			return i + 1
		}
	}
	return 0
}

func isBoundary(r ref) bool {
	// Ids come in regular strides, which one multiplication would not hide.
	const golden = 0x9e3779b97f4a7c15
	mixed := uint64(r.piece()) * golden
	return (mixed^mixed>>32)*golden>>(64-boundaryBits) == 0
}

func (tx *transaction) putGroup(ctx context.Context, refs []ref) (ref, error) {
	data := encodeRefs(refs)
	id, err := tx.putPiece(ctx, hashOf(data), data)
	return refTo(id) | groupBit, err
}
