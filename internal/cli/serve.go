package cli

import (
	"cmp"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/retake-dev/retake/internal/display"
	"github.com/retake-dev/retake/internal/replay"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/serve"
)

func init() { commands = append(commands, serveCommand) }

func serveCommand(a *app) *cobra.Command {
	var options serve.Options
	command := &cobra.Command{
		Use:   "serve [--listen ADDR]",
		Short: "Record a server or gateway through a standing proxy",
		Long: `Prints base URLs for agents that run for days, and records what they send. The
URLs stay the same across restarts. Requests are grouped into runs by the header
X-Retake-Run, by the agent's own session or trace header, or by the conversation.

It also serves the page and the REST API of "retake ui", under a token of their own.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Idle <= 0 {
				return run.Usagef("--idle must be more than zero, such as 30m")
			}
			if options.Engine, err = a.engine(); err != nil {
				return err
			}
			options.Home = options.Engine.Home
			options.Began = func(id, agent string) { a.say("recording %s", strings.TrimSpace(id+" "+display.OneLine(agent))) }
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			service, err := a.newService()
			if err != nil {
				return err
			}
			options.Service = service
			server, err := serve.Listen(options)
			if err != nil {
				return err
			}
			a.say("the page and the REST API, for you alone: %s", pageLink(server.Addr(), service))
			a.say("serving until Ctrl-C. Give your agent these settings:")
			screen := display.New(a.stdout)
			for _, route := range server.Passing.Routes {
				if route.Variable == "" {
					screen.Line("# %s: %s", route.Name, server.Passing.BaseURL(route.Name))
				}
			}
			showExports(screen, append(server.Passing.Environment(), "RETAKE_MODE=record"))
			return server.Run(ctx)
		},
	}
	command.Flags().StringVar(&options.Address, "listen", serve.DefaultAddress, "listen on the loopback address `ADDR`")
	command.Flags().DurationVar(&options.Idle, "idle", time.Hour, "close a run after `TIME` without a request")
	return command
}

func showExports(screen *display.Screen, variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		screen.Line("export %s=%s", name, run.ShellQuote(value))
	}
}

// invite tells the user how to get a server into a waiting fork.
func (a *app) invite(invitation replay.Invitation) {
	screen := display.New(a.stdout)
	screen.Line("%s is open. Point your server at it:\n", invitation.ForkID)
	showExports(screen, invitation.Environment)
	screen.Line("\nThen start a fresh conversation with the user's recorded input:")
	for _, input := range invitation.Inputs {
		screen.Line("")
		screen.Block(cmp.Or(input, "(no text)"))
	}
	if invitation.Marker != "" {
		screen.Line("\nA server that stays on `retake serve` gets there if the conversation starts with this instead,\nand has a trace, a session or an X-Retake-Run header of its own:\n")
		screen.Block(invitation.Marker)
	}
	a.say("waiting for the conversation; Ctrl-C ends the fork")
}
