package traffic

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
	"github.com/retake-dev/retake/internal/testkit/world"
)

// secret is a part of every key that the tests send.
const secret = "hush-7f3a9c"

// noKeyIsOnDisk searches Retake's files as they are, and then all that they
// hold, since compression would hide a key from the first search.
func noKeyIsOnDisk(w *world.World) {
	w.T.Helper()
	search := func(place string, data []byte) {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(userinfo))} {
			if bytes.Contains(data, []byte(form)) {
				w.T.Errorf("%s holds a key", place)
			}
		}
	}
	must(w.T, filepath.WalkDir(w.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "config.json" {
			return err
		}
		data, err := os.ReadFile(path)
		search(path, data)
		return err
	}))

	ctx := w.T.Context()
	opened, err := store.Open(filepath.Join(w.Home, "store"))
	must(w.T, err)
	defer opened.Close()
	runs, err := opened.Runs(ctx, store.Filter{})
	must(w.T, err)
	searched := 0
	for _, r := range runs {
		steps, err := opened.Steps(ctx, r)
		must(w.T, err)
		fields, err := json.Marshal([]any{r, steps})
		must(w.T, err)
		search("a field of "+r.ID, fields)
		bodies := []run.Body{r.Stdin, r.Unanswered}
		for _, step := range steps {
			if e := step.Exchange; e != nil {
				bodies = append(bodies, e.Request, e.Reply, e.ProgramRequest, e.ProgramReply, e.EncodedReply)
			}
		}
		for _, body := range bodies {
			data, err := opened.Read(ctx, body)
			must(w.T, err)
			search("a body of "+r.ID, data)
			searched += len(data)
		}
	}
	if searched == 0 {
		w.T.Error("the store holds no body to search")
	}
}
