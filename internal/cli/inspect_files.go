package cli

import (
	"fmt"

	"github.com/retake-dev/retake/internal/display"
	"github.com/retake-dev/retake/internal/report"
)

// filesPerStep keeps a step that unpacks an archive from filling the table.
const filesPerStep = 5

func (t *stepTable) addFiles(prefix string, files []report.File) {
	for _, file := range files[:min(len(files), filesPerStep)] {
		t.addText(prefix + fileInBrief(file))
	}
	if len(files) > filesPerStep {
		t.addText(prefix + "and " + display.Count(len(files)-filesPerStep, "more file"))
	}
}

func fileInBrief(file report.File) string {
	return fmt.Sprintf("%s %s", file.Kind, display.OneLine(file.Path))
}
