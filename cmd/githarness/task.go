package main

import (
	"cmp"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/delivery"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/tasks"
	"github.com/githarness/githarness/internal/term"
	"github.com/githarness/githarness/internal/workspace"
)

func budgetFlags(verb string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "time", Usage: verb + " this `TIME`"},
		&cli.IntFlag{Name: "attempts", Usage: verb + " `N` failed attempts"},
		&cli.Float64Flag{Name: "cost", Usage: verb + " this reported `COST`"},
	}
}

func (c call) budget() (tasks.Amounts, error) {
	d, err := c.span("time")
	return tasks.Amounts{Seconds: int64((d + time.Second - 1) / time.Second), Attempts: c.Int("attempts"), Cost: tasks.Micro(c.Float64("cost"))}, err
}

func costFlag() cli.Flag {
	return &cli.Float64Flag{Name: "cost", Usage: "add this `COST`, spent since the last report"}
}

// moving adapts a command that moves the task that its argument, if any, names.
func (a *app) moving(least int, move func(c call, id string) (*delivery.Moved, error)) cli.ActionFunc {
	return a.action(least, 1, func(c call) (result, error) {
		moved, err := move(c, c.Args().First())
		return movedResult{moved}, err
	})
}

func (a *app) taskCommand() *cli.Command {
	return &cli.Command{
		Name: "task", Category: groupDeliver, Usage: "Start, follow, hand off and judge tasks", UsageText: "githarness task list",
		Description: "A task made by a plain claim needs none of this. Where ID is optional, the default is\nthis worktree's task.",
		Subcommands: []*cli.Command{a.taskStartCommand(), {
			Name: "list", Usage: "List the open tasks", UsageText: "githarness task list",
			Flags: []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "also the last 100 that were closed"}, offlineFlag()},
			Action: a.action(0, 0, func(c call) (result, error) {
				list, err := delivery.ListTasks(c.ctx, c.ws, map[bool]int{true: 100}[c.Bool("all")])
				return taskListResult{list, a.now()}, err
			}),
		}, {
			Name: "show", Usage: "Show where a task stands, and what may be done next", ArgsUsage: "[ID]", UsageText: "githarness task show task-114",
			Flags: []cli.Flag{offlineFlag()},
			Action: a.action(0, 1, func(c call) (result, error) {
				shown, err := delivery.Show(c.ctx, c.ws, c.Args().First())
				return taskShowResult{shown, a.now()}, err
			}),
		}, {
			Name: "plan", Usage: "Submit a plan for a person's approval", ArgsUsage: "[ID]", UsageText: "githarness task plan --file PLAN.md",
			Flags: []cli.Flag{&cli.StringFlag{Name: "file", Usage: "read the plan from `FILE`; - is standard input"}, whyFlag("the plan, as `TEXT`")},
			Action: a.moving(0, func(c call, id string) (_ *delivery.Moved, err error) {
				plan := c.String("message")
				if c.IsSet("file") {
					if plan, err = a.file(c.String("file")); err != nil {
						return nil, err
					}
				}
				return delivery.Plan(c.ctx, c.ws, id, plan)
			}),
		}, {
			Name: "update", Usage: "Change the goal, or add assumptions, risks, cost or the next action", ArgsUsage: "[ID]",
			UsageText: "githarness task update --cost 1.25 --risk 'the upstream may rate-limit us'",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "goal", Usage: "a new version of the goal, as `TEXT`"}, listFlag("assume", "add an assumption, as `TEXT`"),
				listFlag("risk", "add a risk, as `TEXT`"), &cli.StringFlag{Name: "next", Usage: "the next action, as `TEXT`"}, costFlag(),
			},
			Action: a.moving(0, func(c call, id string) (*delivery.Moved, error) {
				return delivery.Update(c.ctx, c.ws, id, tasks.Update{
					Goal: c.String("goal"), Assumptions: c.StringSlice("assume"), Risks: c.StringSlice("risk"), Next: c.String("next"), Cost: tasks.Micro(c.Float64("cost")),
				})
			}),
		}, {
			Name: "ask", Usage: "Stop for a person's decision, or ask for a wider scope", ArgsUsage: "[ID]", UsageText: "githarness task ask -m 'may the old column be dropped?'",
			Flags: []cli.Flag{whyFlag("the `QUESTION`"), listFlag("path", "ask to be allowed to change `PATH`")},
			Action: a.moving(0, func(c call, id string) (*delivery.Moved, error) {
				paths, err := c.ws.Patterns(c.ctx, c.StringSlice("path"))
				if err != nil {
					return nil, err
				}
				return delivery.Ask(c.ctx, c.ws, id, c.String("message"), workspace.Texts(paths))
			}),
		}, a.handoffCommand(), {
			Name: "accept", Usage: "Check the commit that was handed off, and accept it", ArgsUsage: "ID", UsageText: "githarness task accept task-114",
			Description: "It runs the module's check in a clean worktree. The worker cannot run it.", Flags: []cli.Flag{whyFlag("add `TEXT`"), allowFlag()},
			Action: a.moving(1, func(c call, id string) (*delivery.Moved, error) {
				return delivery.Accept(c.ctx, c.ws, id, c.String("message"), a.runner(c))
			}),
		}, {
			Name: "reject", Usage: "Send a task back to its worker", ArgsUsage: "ID", UsageText: "githarness task reject task-114 -m 'the retry has no limit'",
			Flags: []cli.Flag{whyFlag("say `WHY`")},
			Action: a.moving(1, func(c call, id string) (*delivery.Moved, error) {
				return delivery.Reject(c.ctx, c.ws, id, c.String("message"))
			}),
		}, {
			Name: "cancel", Usage: "End a task and its claim", ArgsUsage: "[ID]", UsageText: "githarness task cancel task-114 -m 'no longer needed'",
			Flags: []cli.Flag{whyFlag("say `WHY`; needed for somebody else's task")},
			Action: a.moving(0, func(c call, id string) (*delivery.Moved, error) {
				return delivery.Cancel(c.ctx, c.ws, id, c.String("message"))
			}),
		}},
	}
}

func (a *app) taskStartCommand() *cli.Command {
	return &cli.Command{
		Name: "start", Usage: "Record a goal, claim its paths and make its branch, or do none of it", ArgsUsage: "ID PATH...",
		UsageText: "githarness task start task-114 --goal 'retry the fetch step' services/a --worktree",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "goal", Usage: "what it is to achieve, as `TEXT`"},
			&cli.StringFlag{Name: "module", Usage: "bind it to the module `NAME`, or none (default: the one that has all its paths)"},
			&cli.StringFlag{Name: "branch", Usage: "the new `BRANCH` (default: the ID)"},
			&cli.BoolFlag{Name: "worktree", Usage: "work in a new worktree beside this one, from the default branch"},
			&cli.StringFlag{Name: "dir", Usage: "put that worktree in `DIR`"},
			&cli.BoolFlag{Name: "plan", Usage: "need an approved plan first, even if the policy does not"},
			listFlag("resource", "also take the resource `NAME`"),
			&cli.StringFlag{Name: "for", Usage: "the claim's lease, as a `TIME`"},
		}, budgetFlags("stop for a person after")...),
		Action: a.action(1, unlimited, func(c call) (result, error) {
			paths, pathsErr := c.ws.Patterns(c.ctx, c.args[1:])
			lease, leaseErr := c.span("for")
			budget, budgetErr := c.budget()
			if err := cmp.Or(pathsErr, leaseErr, budgetErr); err != nil {
				return nil, err
			}
			o := delivery.StartOptions{
				Claim: claiming.Options{Task: c.args[0], Paths: paths, Resources: c.StringSlice("resource"), Lease: lease}, Goal: c.String("goal"),
				Module: c.String("module"), Branch: c.String("branch"), Worktree: c.Bool("worktree"), Dir: c.String("dir"), Plan: c.Bool("plan"), Budget: budget,
			}
			if o.Module == "none" {
				o.Module, o.NoModule = "", true
			}
			started, err := delivery.Start(c.ctx, c.ws, o)
			return startResult{started, a.now()}, err
		}),
	}
}

type startResult struct {
	*delivery.Started
	now time.Time
}

func (r startResult) print(p *term.Printer) {
	printGranted(p, r.Granted, r.now)
	p.Label(term.Green, "started", "%s, which is %s", r.Task.ID, r.Task.State)
	printFields(p, [][2]string{{"branch", r.Task.Branch}, {"worktree", r.Worktree}, {"module", r.Task.Module}})
	p.Label(term.Bold, "next:", "%s", r.Task.Task.Permitted())
}

type movedResult struct{ *delivery.Moved }

func (r movedResult) print(p *term.Printer) {
	if r.Failure() != nil {
		p.Line("recorded for %s", r.Task.ID)
		return
	}
	p.Label(term.Bold, r.Task.ID, "is %s", r.Task.State)
	printFields(p, [][2]string{{"because", r.Task.Reason}, {"with", r.Task.Agent}})
	p.Label(term.Bold, "next:", "%s", r.Permitted)
}

type taskListResult struct {
	*delivery.List
	now time.Time
}

func (r taskListResult) print(p *term.Printer) {
	if printFreshness(p, r.Freshness, r.now); len(r.Tasks) == 0 {
		p.Line("no tasks; githarness task start begins one, and githarness status shows plain claims")
	}
	styles := map[tasks.State]term.Style{tasks.Working: term.Green, tasks.Accepted: term.Dim, tasks.Cancelled: term.Dim}
	rows := make([]term.Row, len(r.Tasks))
	for i, t := range r.Tasks {
		rows[i] = term.Cells(term.Bold.Of(t.ID), cmp.Or(styles[t.State], term.Yellow).Of(string(t.State)), term.Plain.Of(t.Agent), term.Dim.Of(plain.Ago(t.Since, r.now)), term.Plain.Of(t.Goal))
		rows[i].More = t.Reason
	}
	p.Table("", rows)
}

type taskShowResult struct {
	*delivery.Shown
	now time.Time
}

func (r taskShowResult) print(p *term.Printer) {
	printFreshness(p, r.Freshness, r.now)
	p.Styled(term.Bold, "%s", r.Task.ID)
	printFields(p, r.Fields(r.now))
}
