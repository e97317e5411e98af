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

// fold shortens a sequence of refs by storing its inner stretches as groups,
// level upon level. Groups end where their content says, so the next request
// finds them again. Both ends of each level stay loose: that is where a
// history grows, slides and changes, and a group there would be used only once.
func (tx *transaction) fold(ctx context.Context, refs []ref) ([]ref, error) {
	head := groupLength(refs)
	tail := head
	var groups []ref
	for {
		length := groupLength(refs[tail:])
		if length == 0 {
			break
		}
		group, err := tx.putGroup(ctx, refs[tail:tail+length])
		if err != nil {
			return nil, err
		}
		groups, tail = append(groups, group), tail+length
	}
	if len(groups) == 0 {
		return refs, nil
	}
	groups, err := tx.fold(ctx, groups)
	return slices.Concat(refs[:head], groups, refs[tail:]), err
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
