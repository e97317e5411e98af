package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

// Override says how settings reach an agent for one launch. Without File, Flags
// take one KEY="VALUE" each, or Variable takes all as JSON. With File, they take its path.
type Override struct {
	Condition
	// Flags are the spellings of one flag.
	Flags    []string
	Variable string
	File     *TemporaryFile
}

// TemporaryFile holds the settings while the agent runs.
type TemporaryFile struct {
	// Name has a "*" for its random part.
	Name string
	// Text is the content, with ${settings} for the JSON. By default it is the JSON.
	Text string
	// Wraps puts the file beside the user's config, which it includes and replaces.
	Wraps bool
}

func (l *launch) override(settings []leaf) error {
	at := slices.IndexFunc(l.Overrides, func(o Override) bool { return o.holds(&l.args) })
	if at < 0 {
		return errors.New("with these arguments it takes no settings")
	}
	var patch any = tree{}
	for _, setting := range settings {
		patch = merge(patch, nest(setting.path, setting.text))
	}
	switch o := l.Overrides[at]; {
	case o.File != nil:
		return l.overrideByFile(o, patch)
	case o.Variable != "":
		before, err := decode(l.Config.Format, []byte(l.getenv(o.Variable)))
		if err == nil {
			// JSON5 and TOML have numbers that JSON lacks, such as infinity.
			_, err = json.Marshal(before)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be read", o.Variable)
		}
		l.setenv(o.Variable, run.JSON(merge(before, patch)))
	default:
		for _, setting := range settings {
			key := strings.Join(setting.path, ".")
			if strings.Count(key, ".") >= len(setting.path) {
				l.problem("%s does not pass through Retake, since %s cannot name a provider with a dot; rename it", key, o.Flags[0])
				continue
			}
			l.addFlag(o.Flags, key+"="+run.JSON(setting.text))
		}
	}
	return nil
}

// addFlag goes right after the user's last use of the flag, so that it wins and
// belongs to the same subcommand.
func (l *launch) addFlag(spellings []string, value string) {
	l.args.insert(l.args.last(spellings...)+1, spellings[0], value)
}

func (l *launch) overrideByFile(o Override, patch any) error {
	dir := ""
	if o.File.Wraps {
		dir = filepath.Dir(l.configFile)
		if _, err := os.Stat(l.configFile); err == nil {
			patch = merge(patch, tree{l.Config.Include: "./" + filepath.Base(l.configFile)})
		} else if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	text := run.JSON(patch)
	if o.File.Text != "" {
		text = strings.ReplaceAll(o.File.Text, "${settings}", text)
	}
	file, err := os.CreateTemp(dir, o.File.Name)
	if err != nil {
		return err
	}
	l.temporary = file.Name()
	_, err = file.WriteString(text + "\n")
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if o.Variable != "" {
		l.setenv(o.Variable, l.temporary)
	} else if at := l.args.last(o.Flags...); at >= 0 && o.File.Wraps {
		l.args.parsed[at].words = []string{o.Flags[0], l.temporary}
	} else {
		l.addFlag(o.Flags, l.temporary)
	}
	return nil
}
