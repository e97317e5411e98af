package config

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/retake-dev/retake/internal/atomicfile"
	"github.com/retake-dev/retake/internal/run"
)

// ErrChanged says that someone else wrote the file since it was read.
var ErrChanged = errors.New("was changed by someone else; read the settings again, then save")

// userFile is the user's config.json, opened for a change.
type userFile struct {
	path string
	// stored is empty if there is no file.
	stored []byte
	tree   hujson.Value
}

func openUserFile(home string) (*userFile, error) {
	f := &userFile{path: filepath.Join(home, fileName)}
	var err error
	if f.stored, err = readStored(f.path); err == nil {
		f.tree, err = parse(bytes.NewReader(f.stored))
	}
	if err != nil {
		return nil, run.Usagef("%s: %w", f.path, err)
	}
	// Take back the line break that parse added.
	if after, added := bytes.CutSuffix(f.tree.AfterExtra, []byte("\n")); added {
		f.tree.AfterExtra = after
		return f, nil
	}
	comments := trimEnd(f.tree.BeforeExtra)
	if comments != "" {
		comments += f.newline()
	}
	f.tree.BeforeExtra, f.tree.AfterExtra = hujson.Extra(comments), hujson.Extra(f.newline())
	return f, nil
}

func readStored(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	// UTF-16 takes twice the room, and parse must see that a longer file is too long.
	return io.ReadAll(io.LimitReader(file, 4*MaxFileBytes))
}

func (f *userFile) version() string {
	sum := sha256.Sum256(f.stored)
	return fmt.Sprintf("%x", sum[:8])
}

func (f *userFile) newline() string {
	if bytes.Contains(f.stored, []byte("\r")) {
		return "\r\n"
	}
	return "\n"
}

// encode spells the tree in the file's own encoding.
func (f *userFile) encode() ([]byte, error) {
	for _, own := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM), unicode.UTF8,
	} {
		text, err := own.NewDecoder().Bytes(f.stored)
		if again, _ := own.NewEncoder().Bytes(text); err == nil && bytes.Equal(again, f.stored) && (len(again) > 0 || own == unicode.UTF8) {
			return own.NewEncoder().Bytes(f.tree.Pack())
		}
	}
	return nil, run.Usagef("%s is not in UTF-8, so saving would damage its text; convert it in an editor", f.path)
}

// replace puts text in the file's place in one step, through any symbolic link.
func (f *userFile) replace(text []byte) error {
	// A rename would replace a read-only file all the same.
	if info, err := os.Stat(f.path); err == nil && (!info.Mode().IsRegular() || info.Mode()&0o200 == 0) {
		return errors.New("it is read-only, or not a regular file")
	}
	draft, err := atomicfile.NewDraft(f.path, text)
	if err != nil {
		return err
	}
	defer draft.Discard()
	// An editor takes no lock, so look once more.
	if now, err := readStored(f.path); err != nil || !bytes.Equal(now, f.stored) {
		return ErrChanged
	}
	return draft.Commit()
}
