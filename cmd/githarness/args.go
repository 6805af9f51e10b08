package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/plain"
)

// commandLine is the arguments, sorted out for the flag parser.
type commandLine struct {
	command *cli.Command
	path    []string // the command's name, and its parents'
	args    []string // flags first, then "--", then the rest
	json    bool
	help    bool
	version bool
}

// parseLine finds the command and moves its flags to the front, since the flag
// parser stops at the first argument that is not one.
func parseLine(root *cli.Command, args []string) (commandLine, error) {
	line := commandLine{command: root}
	var rest []string
	var failed error
	fail := func(err error) {
		if failed == nil {
			failed = err
		}
	}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case arg == "--":
			rest, i = append(rest, args[i+1:]...), len(args)
		case line.command.SkipFlagParsing && len(rest) > 0:
			rest = append(rest, arg)
		case len(arg) < 2 || arg[0] != '-' || strings.ContainsAny(name, " \n"):
			if len(rest) > 0 || len(line.command.Subcommands) == 0 {
				rest = append(rest, arg)
			} else if err := line.descend(arg); err != nil {
				fail(err)
			}
		case name == "json":
			line.json = !hasValue || value == "true"
		case name == "help" || name == "h":
			line.help = true
		case name == "version" && line.command == root:
			line.version = true
		default:
			flag, err := line.flag(name)
			switch {
			case err != nil && len(name) > 1 && name[0] == 'n' && strings.Trim(name[1:], "0123456789") == "":
				line.args = append(line.args, "-n", name[1:])
			case err != nil:
				fail(err)
			case hasValue || !flag.TakesValue():
				line.args = append(line.args, arg)
			case i+1 == len(args):
				fail(usage(line.path, "%s needs a value", arg))
			default:
				i++
				line.args = append(line.args, arg, args[i])
			}
		}
	}
	line.args = slices.Concat(line.args, []string{"--"}, rest)
	return line, failed
}

func (l *commandLine) descend(name string) error {
	var names []string
	for _, sub := range l.command.Subcommands {
		if sub.Name == name {
			l.command, l.path = sub, append(l.path, name)
			return nil
		}
		names = append(names, sub.Name)
	}
	switch {
	case name == "help":
		l.help = true
		return nil
	case name == "version" && len(l.path) == 0:
		l.version = true
		return nil
	}
	err := usage(l.path, "unknown command %q", plain.Clip(name, 60))
	if meant := plain.Nearest(name, names); meant != "" {
		err.Next("did you mean %s?", strings.Join(append(slices.Clone(l.path), meant), " "))
	}
	return err
}

func (l *commandLine) flag(name string) (cli.DocGenerationFlag, error) {
	var names []string
	for _, flag := range append(commonFlags(), l.command.Flags...) {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return documented, nil
		}
		names = append(names, flag.Names()[0])
	}
	err := usage(l.path, "unknown flag --%s", plain.Clip(name, 60))
	if meant := plain.Nearest(name, names); meant != "" {
		err.Next("did you mean %s?", dashed(meant))
	}
	return nil, err
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
