package store

import (
	"context"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

// Overlap is a stretch of Size bytes that two bodies share. It begins at A in
// the first and at B in the second.
type Overlap struct{ A, B, Size int }

// Comparer compares bodies by their trees of pieces, and reads parts of them.
// It measures each piece once, so its work on a series of requests follows
// what is new in each. It is not safe for concurrent use.
type Comparer struct {
	store  *Store
	shapes map[ref]shape
}

// shape is what a ref stands for, without its comma. Only a group has members.
type shape struct {
	size, height int
	members      []ref
}

// Comparer returns a comparer that has measured nothing yet.
func (s *Store) Comparer() *Comparer { return &Comparer{s, map[ref]shape{}} }

// Overlap finds a long stretch of whole pieces that two stored bodies share:
// the longest, unless pieces repeat or change places. Its Size may be 0.
func (c *Comparer) Overlap(ctx context.Context, a, b run.Body) (Overlap, error) {
	if a.ID <= 0 || b.ID <= 0 {
		return Overlap{}, nil
	}
	for _, body := range []run.Body{a, b} {
		if err := c.measureBody(ctx, body); err != nil {
			return Overlap{}, err
		}
	}
	as, bs := []ref{ref(a.ID)}, []ref{ref(b.ID)}
	for height := max(c.shape(as[0]).height, c.shape(bs[0]).height); height > 0; height-- {
		as, bs = c.open(as, bs, height), c.open(bs, as, height)
	}
	return c.longest(as, bs), nil
}

// open replaces with its members each group of that height which others lack.
func (c *Comparer) open(refs, others []ref, height int) []ref {
	shared := map[ref]bool{}
	for _, r := range others {
		if r&groupBit != 0 {
			shared[r] = true
		}
	}
	var opened []ref
	for _, r := range refs {
		if r&(groupBit|commaBit) == groupBit && !shared[r] && c.shape(r).height == height {
			opened = append(opened, c.shape(r).members...)
		} else {
			opened = append(opened, r)
		}
	}
	return opened
}

// longest pairs equal refs in order, and returns the longest unbroken stretch.
func (c *Comparer) longest(as, bs []ref) (best Overlap) {
	offsets, at := make(map[ref][]int, len(as)), 0
	for _, r := range as {
		offsets[r] = append(offsets[r], at)
		at += c.size(r)
	}
	var current Overlap
	at = 0
	for _, r := range bs {
		size, end := c.size(r), current.A+current.Size
		if next, adjoins := slices.BinarySearch(offsets[r], end); next < len(offsets[r]) {
			if !adjoins || at != current.B+current.Size {
				current = Overlap{A: offsets[r][next], B: at}
			}
			if current.Size += size; current.Size > best.Size {
				best = current
			}
		}
		at += size
	}
	return best
}

// Read returns the bytes of a stored body from start up to end.
func (c *Comparer) Read(ctx context.Context, body run.Body, start, end int) ([]byte, error) {
	if err := c.measureBody(ctx, body); err != nil {
		return nil, err
	}
	data, err := c.appendRange(ctx, nil, ref(body.ID), start, end)
	return data, c.store.explain(err)
}

func (c *Comparer) appendRange(ctx context.Context, out []byte, r ref, start, end int) (_ []byte, err error) {
	if end <= max(start, 0) || start >= c.size(r) {
		return out, nil
	}
	if r&commaBit != 0 {
		if start <= 0 {
			out = append(out, ',')
		}
		start, end = start-1, end-1
	}
	if r&groupBit == 0 {
		data, err := c.store.piece(ctx, r.piece())
		if err != nil {
			return nil, err
		}
		return append(out, data[max(start, 0):min(end, len(data))]...), nil
	}
	for _, member := range c.shape(r).members {
		if out, err = c.appendRange(ctx, out, member, start, end); err != nil {
			return nil, err
		}
		size := c.size(member)
		start, end = start-size, end-size
	}
	return out, nil
}

func (c *Comparer) shape(r ref) shape { return c.shapes[r&^commaBit] }

func (c *Comparer) size(r ref) int {
	if r&commaBit != 0 {
		return c.shape(r).size + 1
	}
	return c.shape(r).size
}

func (c *Comparer) measureBody(ctx context.Context, body run.Body) error {
	err := c.measure(ctx, ref(body.ID), 0)
	if err == nil && c.size(ref(body.ID)) != body.Size {
		err = damagedf("body %d does not have the %d bytes that were saved", body.ID, body.Size)
	}
	return c.store.explain(err)
}

func (c *Comparer) measure(ctx context.Context, r ref, depth int) error {
	if _, known := c.shapes[r&^commaBit]; known {
		return nil
	}
	if depth > maxDepth {
		return damagedf("piece %d is nested in itself", r.piece())
	}
	data, err := c.store.piece(ctx, r.piece())
	if err != nil {
		return err
	}
	if r&groupBit == 0 {
		c.shapes[r&^commaBit] = shape{size: len(data)}
		return nil
	}
	var group shape
	if group.members, err = decodeRefs(data); err != nil {
		return err
	}
	for _, member := range group.members {
		if err := c.measure(ctx, member, depth+1); err != nil {
			return err
		}
		group.size += c.size(member)
		group.height = max(group.height, c.shape(member).height+1)
	}
	c.shapes[r&^commaBit] = group
	return nil
}
