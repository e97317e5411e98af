package retake_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/retake-dev/retake"
)

func Example() {
	type SaveArgs struct {
		Name string `json:"name"`
	}
	saveArtifact := retake.DefineDebugTool(retake.DebugToolOptions[SaveArgs, string]{
		Name:                "save_artifact",
		SideEffectLevel:     retake.Write,
		DefaultReplayPolicy: retake.ForbidReplay,
		Execute: func(_ context.Context, args SaveArgs) (string, error) {
			return "saved " + args.Name, nil
		},
	})

	ctx := retake.WithCallID(context.Background(), "call_1")
	switch result, err := saveArtifact.Execute(ctx, SaveArgs{Name: "chart.json"}); {
	case errors.Is(err, retake.ErrRefused):
		fmt.Println("the replay has stopped:", err)
	case err != nil:
		fmt.Println("for the model:", err)
	default:
		fmt.Println(result)
	}
	// Output: saved chart.json
}
