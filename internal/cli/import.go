package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/retake-dev/retake/internal/archive"
	"github.com/retake-dev/retake/internal/display"
	"github.com/retake-dev/retake/internal/report"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

func init() { commands = append(commands, importCommand) }

func importCommand(a *app) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "import FILE...",
		Short: "Store Chat Completions transcripts as runs",
		Long: `Store Chat Completions transcripts as runs, which can be inspected and forked.

A transcript is an array of messages, or an object with "messages" or "traj".
A file holds one transcript, an array of them, or JSON Lines. "-" is standard
input. If any file has a fault, nothing is stored. A transcript that is in the
store already is not stored again.`,
		Example: `  retake import runs.json
  jq .conversation log.json | retake import -`,
		Args: func(_ *cobra.Command, files []string) error {
			if len(files) == 0 {
				return run.Usagef(`import needs a file of transcripts, or "-" for standard input`)
			}
			return nil
		},
		RunE: func(command *cobra.Command, files []string) error {
			imported, err := a.importFiles(command.Context(), files)
			switch {
			case err != nil:
				return err
			case asJSON:
				return display.JSON(a.stdout, imported)
			}
			a.showImport(imported)
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) importFiles(ctx context.Context, files []string) (*report.Import, error) {
	var transcripts []archive.Transcript
	for _, file := range files {
		read, err := a.readTranscripts(file)
		if err != nil {
			return nil, run.Usagef("%w\nNothing was imported.", err)
		}
		transcripts = append(transcripts, read...)
	}
	stored, err := a.openStore()
	if err != nil {
		return nil, err
	}
	// A run that was there already keeps its id, so its calls are not counted below.
	callsByID := map[string]int{}
	ids, existing, err := stored.Import(ctx, func(yield func(store.Imported, error) bool) {
		for _, transcript := range transcripts {
			built, steps := transcript.Build()
			for _, step := range steps {
				if step.Kind == run.ToolStep {
					callsByID[built.ID]++
				}
			}
			if !yield(store.Imported{Run: built, Steps: steps}, nil) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	imported := &report.Import{RunIDs: ids, Imported: len(ids) - existing, Existing: existing}
	for _, id := range ids {
		imported.ToolCalls += callsByID[id]
		delete(callsByID, id)
	}
	return imported, nil
}

func (a *app) readTranscripts(name string) ([]archive.Transcript, error) {
	if name == "-" {
		return archive.ReadTranscripts("stdin", a.stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return archive.ReadTranscripts(name, file)
}

func (a *app) showImport(imported *report.Import) {
	screen := display.New(a.stdout)
	screen.Line("Imported %s with %s.", display.Count(imported.Imported, "run"), display.Count(imported.ToolCalls, "tool call"))
	if imported.Existing > 0 {
		screen.Line("Skipped %s that the store already has.", display.Count(imported.Existing, "run"))
	}
	if len(imported.RunIDs) == 1 {
		screen.Next([2]string{a.commandLine("inspect", imported.RunIDs[0]), "See its steps"})
		return
	}
	screen.Next([2]string{a.commandLine("runs"), "List them"})
}
