//go:build unix

package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func (s *session) converse(code int, answers []string, args ...string) string {
	s.T.Helper()
	return s.answering(code, answers, append([]string{"replay", s.id}, args...)...)
}

// answering runs a command on a terminal and gives one answer to each question.
// It returns all that the terminal showed.
func (s *session) answering(code int, answers []string, args ...string) string {
	s.T.Helper()
	command := s.Command(args...)
	terminal, err := pty.Start(command)
	if err != nil {
		s.T.Fatal(err)
	}
	defer terminal.Close()
	var shown strings.Builder
	for reader := bufio.NewReader(terminal); err == nil; {
		var text string
		text, err = reader.ReadString(']')
		if shown.WriteString(text); !strings.Contains(text, "Choose [") {
			continue
		}
		if len(answers) == 0 {
			_ = command.Process.Kill()
			s.T.Fatalf("one question too many:\n%s", &shown)
		}
		_, _ = io.WriteString(terminal, answers[0]+"\n")
		answers = answers[1:]
	}
	if _ = command.Wait(); command.ProcessState.ExitCode() != code || len(answers) > 0 {
		s.T.Fatalf("exit %d, want %d; unused answers %q\n%s", command.ProcessState.ExitCode(), code, answers, &shown)
	}
	return shown.String()
}

func TestManualConfirmAsks(t *testing.T) {
	bothWays(t, func(t *testing.T, a agent) {
		s := record(t, a, "mail a", "mail b, mail c")
		flags := []string{"--from", "0", "--tool-policy", "manual_confirm"}
		shown := s.converse(0, []string{"", "yes", "e", "reuse", "M"}, flags...)
		s.Contains(shown, "mail (external_irreversible) needs your decision", `{"v":"b"}`)
		s.ran("mail a")
		s.saw("mail a in fork #1", "mail b in record #2", `{"mocked":true}`)

		// The first call of the reply is approved, but waits for the second.
		s.converse(4, []string{"r", "e", "s"}, flags...)
		s.converse(4, []string{"\x04"}, flags...)
		s.ran()
	})
}

func TestAnUndeclaredToolIsAskedAboutOnce(t *testing.T) {
	t.Parallel()
	s := record(t, agent{}, "unknown a, unknown b", "unknown c")
	s.converse(0, []string{"e"}, "--from", "0")
	s.ran("unknown a", "unknown b", "unknown c")
	s.converse(0, []string{"r"}, "--from", "0")
	s.ran()
}

func TestAMissAsksAndShowsTheDifference(t *testing.T) {
	t.Parallel()
	s := record(t, agent{}, "query a")
	s.Model(script("query \x1b[2Jb"))
	shown := s.converse(0, []string{"n"}, "--from", "0")
	s.Contains(shown, `-  "v": "a"`, "Choose [n/m/e/s]")
	if strings.Contains(shown, "\x1b[2J") {
		t.Error("the model's escape sequence reached the terminal")
	}
	s.saw("query a in record #1")
}

// attended is a command with a person at its terminal.
type attended struct {
	*background
	keyboard io.Writer
}

func (s *session) onTerminal(args ...string) attended {
	command := s.Command(args...)
	terminal, err := pty.Start(command)
	if err != nil {
		s.T.Fatal(err)
	}
	s.T.Cleanup(func() { terminal.Close() })
	return attended{&background{s: s, command: command, stdout: bufio.NewScanner(terminal), exports: map[string]string{}}, terminal}
}
