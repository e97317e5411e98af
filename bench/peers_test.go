package bench

import (
	"bufio"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

func init() { contenders = append(contenders, mitmproxy, aimock, goVCR) }

// peerProgram returns a path in the folder that `make install-peers` fills.
func peerProgram(path string) string { return filepath.Join(os.Getenv("RETAKE_BENCH_PEERS"), path) }

func needsPeer(path string) func() string {
	return func() string {
		if _, err := os.Stat(peerProgram(path)); err != nil || os.Getenv("RETAKE_BENCH_PEERS") == "" {
			return "it is not in RETAKE_BENCH_PEERS; `make bench-peers` installs and runs it"
		}
		return ""
	}
}

const (
	mitmdumpPath = "mitmproxy/bin/mitmdump"
	aimockPath   = "aimock/node_modules/.bin/llmock"
	goVCRPath    = "govcr"
)

var mitmproxy = contender{
	name: "mitmproxy", peer: true, missing: needsPeer(mitmdumpPath), check: checkReplyIDs,
	start: func(l *lane, _ []*call) *process {
		// Without the two settings it would hold a stream back, or pass it on and not keep it.
		return startOnPort(l, func(port string) *exec.Cmd {
			return l.command(peerProgram(mitmdumpPath), "--quiet", "--mode", "reverse:"+l.upstreamURL, "--listen-host", "127.0.0.1", "--listen-port", port,
				"--set", "stream_large_bodies=1", "--set", "store_streamed_bodies=true", "--save-stream-file", filepath.Join(l.dir, "flows"))
		})
	},
}

var aimock = contender{
	name: "aimock", peer: true, missing: needsPeer(aimockPath),
	// It would answer a call from the fixture of an earlier one with the same last message.
	numberIn: "X-AIMock-Context",
	start: func(l *lane, _ []*call) *process {
		return startOnPort(l, func(port string) *exec.Cmd {
			return l.command(peerProgram(aimockPath), "--log-level", "silent", "--port", port, "--record", "--provider-openai", l.upstreamURL, "--fixtures", l.dir)
		})
	},
	// Its fixtures hold what the model said, and not the bytes.
	check: func(l *lane, t traffic) {
		fixtures := 0
		eachFile(l, func(path string) {
			data, err := os.ReadFile(path)
			if must(l.b, err); regexp.MustCompile(`"response": \{\s*"(content|toolCalls)"`).Match(data) {
				fixtures++
			}
		})
		if fixtures != len(t.calls()) {
			l.b.Fatalf("%s recorded %d of %d calls", l.name, fixtures, len(t.calls()))
		}
	},
}

var goVCR = contender{
	name: "go-vcr", peer: true, perRun: true, missing: needsPeer(goVCRPath), check: checkReplyIDs,
	start: func(l *lane, _ []*call) *process {
		dir, err := os.MkdirTemp(l.dir, "")
		must(l.b, err)
		return startHeld(l.b, l.command(peerProgram(goVCRPath), l.upstreamURL, filepath.Join(dir, "cassette")))
	},
}

// startOnPort starts a server on a free port, and waits until it listens.
func startOnPort(l *lane, commandFor func(port string) *exec.Cmd) *process {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(l.b, err)
	must(l.b, free.Close())
	address := free.Addr().String()
	p := &process{baseURL: "http://" + address + "/v1", command: commandFor(strings.TrimPrefix(address, "127.0.0.1:"))}
	p.command.Stdout, p.command.Stderr, p.quit = &p.stderr, &p.stderr, p.interrupt
	must(l.b, p.command.Start())
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			must(l.b, connection.Close())
			return p
		}
	}
	_ = p.command.Process.Kill()
	l.b.Fatalf("%s does not listen: %v\n%s", l.name, p.command.Wait(), &p.stderr)
	return nil
}

func eachFile(l *lane, visit func(path string)) {
	must(l.b, filepath.WalkDir(l.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path)
		}
		return err
	}))
}

// checkReplyIDs looks in a peer's files for the random id of each reply.
func checkReplyIDs(l *lane, t traffic) {
	replyID, found := regexp.MustCompile(`chatcmpl-\w+`), map[string]bool{}
	eachFile(l, func(path string) {
		file, err := os.Open(path)
		must(l.b, err)
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, 1<<30); lines.Scan(); {
			found[string(replyID.Find(lines.Bytes()))] = true
		}
		must(l.b, lines.Err())
	})
	for i, c := range t.calls() {
		if !found[string(replyID.Find(c.events[0]))] {
			l.b.Fatalf("%s did not record call %d", l.name, i)
		}
	}
}
