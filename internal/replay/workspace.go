package replay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/program"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/sandbox"
	"github.com/retake-dev/retake/internal/toolbox"
	"github.com/retake-dev/retake/internal/workspace"
)

// notSnapshotted lists Retake's own files, which may lie inside a workspace, and
// what the built-in tools are refused.
func (e *Engine) notSnapshotted(r *run.Run) []string {
	if r.Builtin {
		env := &toolbox.Env{Config: e.Config, Root: r.Workspace, Dir: r.Workspace, Own: e.Own}
		return append(env.Refused(), e.Home)
	}
	return append(slices.Clip(e.Own), e.Home)
}

// track takes a live run's first snapshot. Without one the run still goes on.
func (e *Engine) track(ctx context.Context, options *gate.Options) {
	live := options.Run
	if live.Workspace == "" {
		return
	}
	if ignore := filepath.Join(e.Home, ".gitignore"); toolbox.Within(live.Workspace, filepath.Dir(e.Home)) {
		// Or `git add -A` would stage the store.
		if _, err := os.Lstat(ignore); err != nil {
			_ = os.WriteFile(ignore, []byte("*\n"), 0o600)
		}
	}
	folder, first, err := workspace.Track(ctx, e.Store, workspace.Options{Dir: live.Workspace, Home: e.Home, Exclude: e.notSnapshotted(live), Warn: e.Warn})
	if err != nil {
		e.Warn("the workspace is not snapshotted, so a fork of this run will have no files: " + err.Error())
		return
	}
	options.Files, live.FilesBefore = folder, first
}

// snapshots returns what the replay's copy of the workspace starts from, or nil
// if it needs no copy. A restarted program begins at step 0.
func (p *Prepared) snapshots(ctx context.Context) ([]run.SnapshotID, error) {
	switch {
	case p.Attached, p.Loop && (!p.Recording.Run.Builtin || !p.Stored()):
		return nil, nil
	case p.Loop && p.From != nil:
		return p.Recording.Files(ctx, p.History())
	}
	return p.Recording.Files(ctx, 0)
}

// furnish gives a replay its copy of the workspace, and the loop its tools. The
// functions that it returns are never nil.
func (p *Prepared) furnish(ctx context.Context, options *gate.Options) (closeTools, cleanUp func(), err error) {
	e, fork, nothing := p.engine, options.Run, func() {}
	if p.usesRemote() {
		return p.furnishRemote(ctx, fork), nothing, nil
	}
	snapshots, err := p.snapshots(ctx)
	if err != nil || len(snapshots) == 0 {
		return nothing, nothing, err
	}
	for _, note := range p.fileNotes() {
		e.Warn(note)
	}
	dir := filepath.Join(e.Home, "forks", fork.ID)
	scratch := dir + ".sandbox"
	cleanUp = func() {
		// A fork's copy stays, for the user to look at.
		err := removeTree(scratch)
		if p.From == nil {
			err = errors.Join(err, removeTree(dir))
		}
		if err != nil {
			e.Warn(err.Error())
		}
	}
	sandboxed := e.noSandbox() == nil
	copied, err := workspace.NewCopy(ctx, e.Store, workspace.CopyOptions{
		Original: fork.Workspace, Dir: dir, Snapshots: snapshots, Exclude: e.notSnapshotted(fork), Sandboxed: sandboxed, Warn: e.Warn,
	})
	if err != nil {
		return nothing, cleanUp, err
	}
	if options.Files = copied; p.From != nil {
		fork.Copy = dir
		e.Say("the fork's files are in " + dir)
	}
	env := e.toolEnv(fork.Workspace, fork.ID, p.yes)
	confinement := sandboxOptions(env)
	confinement.Copy, confinement.Shadowed, confinement.Scratch, env.Dir = dir, copied.Shadowed, scratch, dir
	switch {
	case !p.Loop && sandboxed:
		p.relocate = func(started *program.Program) (err error) {
			// The user's own agent is not confined, only shown the copy.
			confinement.Hidden = nil
			started.Command, err = sandbox.Remap(confinement, started.Command, started.Dir)
			return err
		}
		return nothing, cleanUp, nil
	case !p.Loop:
		options.Move = gate.NewMove(fork.Workspace, dir)
		p.relocate = func(started *program.Program) error { return moveProgram(started, options.Move) }
		return nothing, cleanUp, nil
	}
	runner := sandbox.Plain()
	if sandboxed {
		confined, err := sandbox.OpenFork(confinement)
		if err != nil {
			return nothing, cleanUp, fmt.Errorf("the fork's sandbox cannot start: %w. Set Tools.Shell.Sandbox to false to go without", err)
		}
		runner, env.Dir = confined, confined.Dir()
	}
	p.toolbox, closeTools = openToolbox(ctx, env, runner, true, p.imageTools(env)...)
	recallImages(p.toolbox, p.Recording.Steps[:p.History()])
	p.Own = own(p.toolbox)
	return closeTools, cleanUp, nil
}

// moveProgram points all that names the workspace at its copy.
func moveProgram(started *program.Program, move *gate.Move) error {
	if resolved, err := filepath.EvalSymlinks(started.Dir); err == nil {
		started.Dir = resolved
	}
	started.Command = slices.Clone(started.Command)
	for i, word := range started.Command {
		// A relative path into or out of the workspace would lead astray.
		whole, inside := filepath.Join(started.Dir, word), func(path string) bool { return move.ToCopy(path) != path }
		if _, err := os.Lstat(whole); err == nil && !filepath.IsAbs(word) && inside(whole) != inside(started.Dir) {
			word = whole
		}
		started.Command[i] = move.ToCopy(word)
	}
	started.Dir = move.ToCopy(started.Dir)
	for _, setting := range slices.Concat(os.Environ(), started.Env) {
		if moved := move.ToCopy(setting); moved != setting && !strings.HasPrefix(setting, "RETAKE_") && !strings.HasPrefix(setting, "PWD=") {
			started.Env = append(started.Env, moved)
		}
	}
	return os.MkdirAll(started.Dir, 0o700)
}

// fileNotes says where a fork's files fall short of those at the checkpoint.
func (p *Prepared) fileNotes() (notes []string) {
	if err := p.engine.noSandbox(); err != nil {
		notes = append(notes, fmt.Sprintf("there is no sandbox (%v), so ignored paths are links to the original's, and a command can reach the original folder", err))
	}
	if before, after, ok := p.straddling(); ok {
		notes = append(notes, fmt.Sprintf("steps %d and %d ran at the same time, on either side of the checkpoint, and their changes to files cannot be told apart; "+
			"the fork may lack those of the first, or have those of the second already. Fork before or after both", before, after))
	}
	return notes
}

// straddling finds two calls that may have changed files while both were under
// way, of which only one is in the history.
func (p *Prepared) straddling() (before, after int, ok bool) {
	steps := p.Recording.Steps
	changing := func(s run.Step) bool { return s.Call != nil && gate.MayChangeFiles(s.Call.Level) }
	for _, early := range steps[:p.History()] {
		for i := p.History(); changing(early) && i < min(early.Call.Until, len(steps)); i++ {
			late := steps[i]
			if changing(late) && late.Parent != early.Index && late.StartedAt.Before(early.EndedAt) && early.Call.Files+late.Call.Files != 0 {
				return early.Index, i, true
			}
		}
	}
	return 0, 0, false
}

// plannedRunner stands for the runner that a fork would get, so that a plan starts nothing.
type plannedRunner struct {
	sandbox.Runner
	confined bool
}

func (r plannedRunner) Confined() bool { return r.confined }

// planFiles makes the plan follow the tools that the fork would have, and returns its notes on files.
func (p *Prepared) planFiles(ctx context.Context) ([]string, error) {
	snapshots, err := p.snapshots(ctx)
	recorded := p.Recording.Run
	switch {
	case err != nil:
		return nil, err
	case p.usesRemote():
		p.planTools(ctx, p.remoteEnv(recorded.ID))
		return []string{p.remoteNote()}, nil
	case len(snapshots) == 0 && recorded.Builtin && p.Stored():
		return []string{"the run has no snapshots, so its tools cannot be executed"}, nil
	case len(snapshots) == 0:
		return nil, nil
	case p.Loop:
		p.planTools(ctx, p.engine.toolEnv(recorded.Workspace, recorded.ID, p.yes))
	}
	return append([]string{"the replay works in a restored copy of " + recorded.Workspace + "; git's history and ignored paths are as they are now"}, p.fileNotes()...), nil
}

func (p *Prepared) planTools(ctx context.Context, env *toolbox.Env) {
	box, closeTools := openToolbox(ctx, env, plannedRunner{sandbox.Plain(), p.engine.noSandbox() == nil}, false, p.imageTools(env)...)
	defer closeTools()
	p.Own = func(name, args string) (run.Declaration, bool) {
		if declared, has := own(box)(name, args); has || !strings.HasPrefix(name, "mcp__") {
			return declared, has
		}
		declared, has := p.Recording.Run.Tools[name]
		return declared, has
	}
}

// removeTree also removes folders that their owner may not write to, as an
// overlay's and those of Go's module cache are.
func removeTree(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
