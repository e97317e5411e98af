package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/retake-dev/retake/internal/mcpserver"
	"github.com/retake-dev/retake/internal/replay"
	"github.com/retake-dev/retake/internal/run"
)

func init() { commands = append(commands, mcpCommand) }

func mcpCommand(a *app) *cobra.Command {
	options := replay.BenchOptions{Agent: "mcp", Approver: mcpserver.Approver{}, Recorded: true, NoMCP: true}
	command := &cobra.Command{
		Use:   "mcp [--workspace DIR] [--yes]",
		Short: "Serve the built-in tools to an MCP client, and record its calls",
		Long: `Speaks MCP on stdin and stdout, for a client that starts it. A call that needs
approval is asked about through the client, and refused if the client cannot ask.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			engine, err := a.engine()
			if err != nil {
				return err
			}
			// Stdin and stdout are the protocol's alone.
			engine.Stdout, engine.Asker = a.stderr, nil
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			// Otherwise a write to a client that has gone would end Retake with its run still open.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			options.Workspace = a.workspace
			bench, err := engine.OpenBench(ctx, options)
			if err != nil {
				return err
			}
			a.say("serving MCP on stdin and stdout, and recording %s", bench.Run.ID)
			transport := &mcp.IOTransport{Reader: a.stdin, Writer: a.stdout, MaxLineLength: run.MaxBodyBytes}
			err = mcpserver.Serve(ctx, transport, bench.Run.Workspace, bench.Toolbox.Tools, bench.Call)
			bench.Close(err)
			return err
		},
	}
	command.Flags().StringVar(&a.workspace, "workspace", "", "let the tools work in `DIR` instead of the current folder")
	command.Flags().BoolVar(&options.Yes, "yes", false, "approve every call that would be asked about")
	return command
}
