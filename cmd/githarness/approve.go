package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/knowledge"
)

func (a *app) approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", Category: groupRecord, Usage: "Answer something that waits for a person", ArgsUsage: "ID",
		Description: "Never by whoever asked, and never from inside an agent runner.",
		UsageText:   "githarness approve k3v9qa2m",
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "reject", Usage: "answer no"}, whyFlag("add `TEXT` to the answer")},
		Action: a.action(1, 1, func(c call) (result, error) {
			decided, err := knowledge.Approve(c.ctx, c.ws, c.args[0], c.String("message"), c.Bool("reject"))
			return decideResult{decided}, err
		}),
	}
}
