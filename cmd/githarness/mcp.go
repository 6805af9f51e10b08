package main

import (
	"errors"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/mcp"
)

func (a *app) mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Category: groupMaintain, Usage: "Serve tools to an agent over the Model Context Protocol, on stdio",
		UsageText: "githarness mcp --runner codex",
		Flags:     []cli.Flag{&cli.StringFlag{Name: "runner", Usage: "the `NAME` of the runner, where the environment does not say"}},
		Action: func(c *cli.Context) error {
			options := a.options(c)
			options.Runner = c.String("runner")
			// A client ends the server by hanging up or with a signal.
			if err := mcp.Serve(c.Context, a.stdin, a.stdout, options, version()); c.Err() == nil && !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		},
	}
}
