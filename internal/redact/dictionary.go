package redact

import "slices"

// dictionary finds any number of values in one pass over a text. Each has at least minDistinctiveBytes.
type dictionary struct {
	kinds map[string]string
	// lengths has, for the first bytes of values, how long those are. begins has their first two.
	lengths map[string][]int
	begins  *[256][256]bool
}

func newDictionary() dictionary {
	return dictionary{map[string]string{}, map[string][]int{}, new([256][256]bool)}
}

func (d dictionary) add(value, kind string) {
	d.kinds[value], d.begins[value[0]][value[1]] = kind, true
	if start := value[:minDistinctiveBytes]; !slices.Contains(d.lengths[start], len(value)) {
		d.lengths[start] = append(d.lengths[start], len(value))
	}
}

func (d dictionary) find(text string) (spans []span) {
	for at := 0; len(d.kinds) > 0 && at+minDistinctiveBytes <= len(text); at++ {
		if !d.begins[text[at]][text[at+1]] {
			continue
		}
		for _, length := range d.lengths[text[at:at+minDistinctiveBytes]] {
			if end := at + length; end <= len(text) && d.kinds[text[at:end]] != "" {
				spans = append(spans, span{at, end, d.kinds[text[at:end]]})
			}
		}
	}
	return spans
}
