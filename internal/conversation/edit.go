package conversation

import (
	"cmp"
	"fmt"

	"github.com/tidwall/sjson"

	"github.com/retake-dev/retake/internal/run"
)

// Edited returns the request with the lasting parts of edits applied: the
// model, the system prompt and fields. A message is part of a Splice instead.
func (v *View) Edited(edits []run.RequestEdit) (*View, error) {
	if len(edits) == 0 {
		return v, nil
	}
	path, body := v.Path, v.Body()
	for _, edit := range edits {
		if edit.Model != "" {
			path, body = v.Protocol.WithModel(path, body, edit.Model)
		}
		if edit.System != nil {
			body = v.Protocol.WithSystem(body, *edit.System)
		}
		for _, field := range edit.Set {
			var err error
			if body, err = sjson.SetRaw(body, field.Path, field.Value); err != nil {
				return nil, fmt.Errorf("--set %s: %w", field.Path, err)
			}
		}
	}
	edited, err := v.reader.Read(v.Protocol, path, body)
	if err != nil {
		return nil, fmt.Errorf("the edited request is not valid: %w", err)
	}
	edited.Missing = cmp.Or(edited.Missing, v.Missing)
	edited.suppliedResults, edited.supplied = v.suppliedResults, map[int]bool{}
	for i, supplied := range v.supplied {
		edited.supplied[i+edited.promptEnd()-v.promptEnd()] = supplied
	}
	return edited, nil
}
