// Report is an agent that answers a request for a report with a chart.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/retake-dev/retake/examples/report/reporter"
)

func main() {
	model := reporter.Model{
		BaseURL: cmp.Or(os.Getenv("OPENAI_BASE_URL"), "https://api.openai.com/v1"),
		Key:     os.Getenv("OPENAI_API_KEY"),
		Name:    cmp.Or(os.Getenv("OPENAI_MODEL"), "gpt-4o-mini"),
	}
	answer, err := reporter.Run(context.Background(), model, cmp.Or(strings.Join(os.Args[1:], " "), reporter.SampleRequest))
	if err != nil {
		fmt.Fprintln(os.Stderr, "report:", err)
		os.Exit(1)
	}
	fmt.Println(answer)
}
