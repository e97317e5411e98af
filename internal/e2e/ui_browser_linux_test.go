package e2e

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTheBrowserGetsNoTokenOnItsCommandLine(t *testing.T) {
	t.Parallel()
	s, bin := record(t, agent{}, "calc x"), t.TempDir()
	pipe := filepath.Join(bin, "arguments")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	s.Write(filepath.Join(bin, "script"), "#!/bin/sh\nprintf %s \"$*\" > '"+pipe+"'\n")
	// Another process makes the program, as one that this one had open could be busy.
	if out, err := exec.Command("install", filepath.Join(bin, "script"), filepath.Join(bin, "xdg-open")).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	s.Env = append(s.Env, "PATH="+bin)
	server := s.start("ui", "last", "--listen", "127.0.0.1:0")
	link := server.until("token=")
	arguments, _ := os.ReadFile(pipe)
	page, err := url.Parse(string(arguments))
	if err != nil || page.Scheme != "file" || strings.Contains(string(arguments), "token=") {
		t.Fatalf("the browser got %q", arguments)
	}
	content, _ := os.ReadFile(page.Path)
	s.Contains(string(content), `content="0;url=`+link+`"`, "#/runs/"+s.id)
	if info, err := os.Stat(page.Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the page is not private: %v, %v", info, err)
	}
	server.interrupt(0)
	if _, err := os.Stat(page.Path); err == nil {
		t.Error("the page outlasts the server")
	}
}
