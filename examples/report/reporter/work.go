package reporter

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The tools' own code knows nothing of Retake. So that the example needs no
// account, the warehouse is one table of sample data and the mail is a file.

type reportArgs struct {
	Report string `json:"report"`
}

type metadata struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

func queryReportMetadata(reportArgs) (metadata, error) {
	return metadata{Table: "sales", Columns: []string{"month", "revenue"}}, nil
}

type queryArgs struct {
	SQL string `json:"sql"`
}

type row struct {
	Month   string  `json:"month"`
	Revenue float64 `json:"revenue"`
}

func executeBigQuery(queryArgs) ([]row, error) {
	return []row{{"Jan", 42}, {"Feb", 48}, {"Mar", 61}, {"Apr", 55}, {"May", 74}, {"Jun", 90}}, nil
}

type chartArgs struct {
	Type   string    `json:"type"`
	Labels []string  `json:"labels"`
	Values []float64 `json:"values"`
}

// Chart is what the agent saves.
type Chart struct {
	Type   string  `json:"type"`
	Points []Point `json:"points"`
}

// Point is one value of a chart.
type Point struct {
	Label string  `json:"label"`
	Value float64 `json:"value"`
}

func generateChartOption(args chartArgs) (Chart, error) {
	if len(args.Labels) != len(args.Values) {
		return Chart{}, fmt.Errorf("there are %d labels and %d values; give one value for each label", len(args.Labels), len(args.Values))
	}
	chart := Chart{Type: args.Type}
	for i, label := range args.Labels {
		chart.Points = append(chart.Points, Point{label, args.Values[i]})
	}
	return chart, nil
}

type saveArgs struct {
	Name  string `json:"name"`
	Chart Chart  `json:"chart"`
}

type saved struct {
	Path string `json:"path"`
}

func saveArtifact(args saveArgs) (saved, error) {
	// The model chooses the name, so it must not choose the folder too.
	path := filepath.Base(args.Name) + ".chart.json"
	data, err := json.Marshal(args.Chart)
	if err != nil {
		return saved{}, err
	}
	return saved{path}, os.WriteFile(path, data, 0o600)
}

type notifyArgs struct {
	To   string `json:"to"`
	Text string `json:"text"`
}

type receipt struct {
	Sent bool `json:"sent"`
}

func sendUserNotification(args notifyArgs) (receipt, error) {
	if args.To == "" {
		return receipt{}, errors.New(`"to" is empty; name the user`)
	}
	return receipt{Sent: true}, appendLine("outbox.txt", args.To+": "+args.Text)
}
