package store

import "encoding/binary"

// ref is a piece's id, with two low bits that say how to read the piece. A
// body's ID is a ref.
type ref int64

const (
	// groupBit marks a piece that is a list of refs.
	groupBit ref = 1 << iota
	// commaBit puts a comma before the piece, so that an array's element is
	// the same piece wherever it stands.
	commaBit
	refBits = iota
)

func refTo(piece int64) ref { return ref(piece << refBits) }

func (r ref) piece() int64 { return int64(r >> refBits) }

// encodeRefs writes differences, which take a byte or two in a store of any size.
func encodeRefs(refs []ref) []byte {
	data := make([]byte, 0, 2*len(refs))
	var previous ref
	for _, r := range refs {
		data = binary.AppendVarint(data, int64(r-previous))
		previous = r
	}
	return data
}

func decodeRefs(data []byte) ([]ref, error) {
	refs := make([]ref, 0, len(data))
	var previous ref
	for len(data) > 0 {
		difference, size := binary.Varint(data)
		if size <= 0 {
			return nil, damagedf("a list of pieces is malformed")
		}
		previous += ref(difference)
		refs, data = append(refs, previous), data[size:]
	}
	return refs, nil
}
