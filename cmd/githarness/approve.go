package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/delivery"
)

func (a *app) approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", Category: groupRecord, Usage: "Answer a decision or a task that waits for a person", ArgsUsage: "ID",
		Description: "Never by whoever asked, and never from inside an agent runner. A budget that is spent\nis granted once more, unless a flag says how much.",
		UsageText:   "githarness approve k3v6qa2m\ngitharness approve task-114 --attempts 2 -m 'try the other library'",
		Flags:       append([]cli.Flag{&cli.BoolFlag{Name: "reject", Usage: "answer no"}, whyFlag("add `TEXT` to the answer")}, budgetFlags("extend the task by")...),
		Action: a.action(1, 1, func(c call) (result, error) {
			more, err := c.budget()
			if err != nil {
				return nil, err
			}
			answered, err := delivery.Approve(c.ctx, c.ws, c.args[0], c.String("message"), c.Bool("reject"), more)
			if answered.Moved != nil {
				return movedResult{answered.Moved}, err
			}
			return decideResult{answered.Decided}, err
		}),
	}
}
