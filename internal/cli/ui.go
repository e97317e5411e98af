package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/retake-dev/retake/internal/config"
	"github.com/retake-dev/retake/internal/serve"
	"github.com/retake-dev/retake/internal/server"
)

func init() { commands = append(commands, uiCommand) }

// uiAddress leaves serve's port free.
const uiAddress = "127.0.0.1:7888"

func uiCommand(a *app) *cobra.Command {
	var address string
	var stayClosed bool
	command := &cobra.Command{
		Use:   "ui [RUN]",
		Short: "Look at runs, fork and compare them in a web page",
		Long: `Serves the page and its REST API until Ctrl-C, and opens it in your browser.
Forks that you start there have this shell's environment, with its keys.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			service, err := a.newService()
			if err != nil {
				return err
			}
			place := ""
			if len(args) == 1 {
				found, err := service.Store.Run(ctx, args[0])
				if err != nil {
					return err
				}
				place = "#/runs/" + url.PathEscape(found.ID)
			}
			listener, err := serve.ListenOnLoopback(address)
			if err != nil && !command.Flags().Changed("listen") {
				listener, err = serve.ListenOnLoopback("127.0.0.1:0")
			}
			if err != nil {
				return err
			}
			link := pageLink(listener.Addr(), service) + place
			a.say("serving the page until Ctrl-C. Whoever has this link can read your runs and start commands:")
			fmt.Fprintln(a.stdout, link)
			if !stayClosed {
				browser.Stdout, browser.Stderr = nil, nil
				// The link is there for a machine that has no browser.
				go func() { _ = browser.OpenURL(link) }()
			}
			return servePage(ctx, listener, service)
		},
	}
	command.Flags().StringVar(&address, "listen", uiAddress, "listen on the loopback address `ADDR`; a free port is taken if the usual one is in use")
	command.Flags().BoolVar(&stayClosed, "no-open", false, "print the link, and open no browser")
	return command
}

func (a *app) newService() (*server.Server, error) {
	engines, err := a.engines()
	if err != nil {
		return nil, err
	}
	options := server.Options{Store: a.store, Engines: engines, Spell: a.commandLine}
	home, _ := config.Home() // Opening the store has found it.
	options.Config = config.Sources{Home: home, File: a.configFile}
	if options.Config.Workspace, err = filepath.Abs(a.workspace); err != nil {
		return nil, err
	}
	// An agent knows the proxy's token, which must not open the runs of others.
	if options.Token, err = serve.LastingToken(filepath.Join(home, "api.token")); err != nil {
		return nil, err
	}
	if options.StoreFlag, err = a.wholeStoreFlag(); err != nil {
		return nil, err
	}
	return server.New(options), nil
}

func pageLink(address net.Addr, service *server.Server) string {
	return "http://" + address.String() + "/?token=" + url.QueryEscape(service.Token)
}

func servePage(ctx context.Context, listener net.Listener, service *server.Server) error {
	web := &http.Server{Handler: service, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	defer service.Close()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
