package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/term"
)

func (a *app) manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Category: groupSetUp, Usage: "Print the manual page, in roff", UsageText: "githarness man > githarness.1",
		Action: func(*cli.Context) error {
			a.result = textResult{manPage(a.commands())}
			return nil
		},
	}
}

// textResult is text for another program to read.
type textResult struct {
	Text string `json:"text"`
}

func (r textResult) print(p *term.Printer) {
	if r.Text != "" {
		p.Block("", r.Text)
	}
}

func eachCommand(commands []*cli.Command, path []string, visit func(*cli.Command, []string)) {
	for _, c := range commands {
		here := append(slices.Clone(path), c.Name)
		visit(c, here)
		eachCommand(c.Subcommands, here, visit)
	}
}

func manPage(commands []*cli.Command) string {
	var out strings.Builder
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", "\n\\&")
	write := func(request, text string) { fmt.Fprintf(&out, "%s\n\\&%s\n", request, escape.Replace(text)) }
	flags := func(flags []cli.Flag) {
		for _, flag := range flags {
			form, text := describeFlag(flag)
			write(".TP\n.B", form)
			out.WriteString(`\&` + escape.Replace(text) + "\n")
		}
	}
	out.WriteString(".TH GITHARNESS 1\n.SH NAME\ngitharness \\- " + strings.TrimPrefix(tagline, "githarness ") + "\n")
	write(".SH SYNOPSIS\n.nf", "githarness COMMAND [ARGUMENTS] [FLAGS]\ngit harness COMMAND [ARGUMENTS] [FLAGS]")
	out.WriteString(".fi\n.SH OPTIONS\n")
	flags(commonFlags())
	out.WriteString(".SH COMMANDS\n")
	eachCommand(commands, nil, func(c *cli.Command, path []string) {
		if len(c.Subcommands) == 0 {
			write(".SS "+escape.Replace(synopsis(c, path)), strings.TrimSpace(c.Usage+".\n"+c.Description))
			flags(c.Flags)
			write(".PP\n.EX", c.UsageText)
			out.WriteString(".EE\n")
		}
	})
	write(".SH EXIT STATUS", exitCodes)
	return out.String()
}
