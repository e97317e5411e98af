package profile

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// launcher is a program that starts the command in its arguments.
type launcher struct {
	// operands counts the words of its own before that command.
	operands   int
	valueFlags []string
}

var (
	packageRunner = launcher{valueFlags: []string{"-p", "--package", "--prefix", "--registry"}}
	scriptRunner  = launcher{valueFlags: []string{"-r", "--require", "--import", "--env-file"}}
	launchers     = map[string]launcher{
		"npx": packageRunner, "bunx": packageRunner, "pnpx": packageRunner, "npm": packageRunner,
		"pnpm": packageRunner, "yarn": packageRunner, "exec": packageRunner, "dlx": packageRunner, "x": packageRunner,
		"node": scriptRunner, "bun": scriptRunner,
		"env":      {valueFlags: []string{"-u", "--unset"}},
		"nice":     {valueFlags: []string{"-n"}},
		"timeout":  {operands: 1, valueFlags: []string{"-s", "--signal", "-k", "--kill-after"}},
		"faketime": {operands: 1},
		"nohup":    {}, "time": {}, "stdbuf": {}, "caffeinate": {},
	}
	assignment    = regexp.MustCompile(`^\w+=`)
	programSuffix = regexp.MustCompile(`(\.exe|\.cmd|\b@[^/]+)$`)
)

// command is a command line, cut at the agent.
type command struct {
	// head ends with the agent's own word. It is empty if a launcher is given no command.
	head, args []string
	// assigned holds what env sets, and assignedEnd is where in head more can be set.
	assigned    map[string]string
	assignedEnd int
}

func splitCommand(words []string) command {
	c := command{assigned: map[string]string{}}
	at := 0
	for at < len(words)-1 {
		name := programName(words[at])
		current, known := launchers[name]
		if !known {
			break
		}
		for at++; at < len(words)-1; at++ {
			if word := words[at]; slices.Contains(current.valueFlags, word) {
				at++
			} else if name == "env" && assignment.MatchString(word) {
				variable, value, _ := strings.Cut(word, "=")
				c.assigned[variable] = value
			} else if !strings.HasPrefix(word, "-") {
				break
			}
		}
		if name == "env" {
			c.assignedEnd = at
		}
		at += current.operands
	}
	if at < len(words) {
		c.head, c.args = slices.Clone(words[:at+1]), slices.Clone(words[at+1:])
	}
	return c
}

func programName(word string) string {
	return programSuffix.ReplaceAllLiteralString(filepath.Base(word), "")
}

// ForCommand returns the profile of the agent that a command starts, or nil.
func ForCommand(words []string) *Profile {
	head := splitCommand(words).head
	if len(head) == 0 {
		return nil
	}
	word := filepath.ToSlash(head[len(head)-1])
	return find(func(p *Profile) bool {
		return slices.ContainsFunc(p.Commands, func(name string) bool {
			return name == programName(word) || name == programSuffix.ReplaceAllLiteralString(word, "") ||
				strings.Contains("/"+word, "/node_modules/"+name+"/") && !strings.Contains(word, name+"/node_modules/")
		})
	})
}
