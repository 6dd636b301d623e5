package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// markUsageErrors gives wrong arguments and unknown subcommands the usage
// status throughout the tree. A command takes no arguments unless it says so.
func markUsageErrors(cmd *cobra.Command) {
	if !cmd.Runnable() {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	check := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(straySwitchValue(cmd, args), checkArguments(cmd, check, args)); err != nil {
			return usageErrorf("%w", err)
		}
		return nil
	}
	for _, sub := range cmd.Commands() {
		markUsageErrors(sub)
	}
}

// straySwitchValue refuses `--push false`, which would turn the switch on and take "false" for an argument.
func straySwitchValue(cmd *cobra.Command, args []string) error {
	var given []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" {
			given = append(given, "--"+flag.Name+"=false")
		}
	})
	for _, arg := range args {
		if len(given) > 0 && slices.Contains(strings.Fields("true false yes no on off"), strings.ToLower(arg)) {
			return fmt.Errorf("a switch takes no word after it, so %q would be an argument; give the switch alone for on, or as in %s", arg, strings.Join(given, " or "))
		}
	}
	return nil
}

func checkArguments(cmd *cobra.Command, check cobra.PositionalArgs, args []string) error {
	_, synopsis, _ := strings.Cut(cmd.Use, " ")
	switch {
	case cmd.Name() == "help":
		return check(cmd, args)
	case check == nil && len(args) > 0 && cmd.HasSubCommands():
		return unknownCommand(cmd, args[0])
	case check == nil && len(args) > 0:
		return fmt.Errorf("`%s` takes no argument, and was given %q", cmd.CommandPath(), args[0])
	case check == nil || check(cmd, args) == nil:
		return nil
	case len(args) > len(strings.Fields(synopsis)):
		return fmt.Errorf("`%s` takes %s, and was given %d arguments; put quotes around words that belong together", cmd.CommandPath(), synopsis, len(args))
	}
	return fmt.Errorf("`%s` needs %s", cmd.CommandPath(), synopsis)
}

// knownCommand checks the arguments of `help`.
func knownCommand(help *cobra.Command, args []string) error {
	if cmd, rest, _ := help.Root().Find(args); len(rest) > 0 && cmd.HasSubCommands() {
		return unknownCommand(cmd, rest[0])
	}
	return nil
}

// unknownCommand suggests the commands below cmd that have the name, or else those of its own that have a similar one.
func unknownCommand(cmd *cobra.Command, name string) error {
	var near []string
	eachCommand(cmd, func(sub *cobra.Command) {
		if sub != cmd && sub.Name() == name && !sub.Hidden {
			near = append(near, sub.CommandPath())
		}
	})
	if cmd.SuggestionsMinimumDistance = 2; len(near) == 0 {
		for _, similar := range cmd.SuggestionsFor(name) {
			near = append(near, cmd.CommandPath()+" "+similar)
		}
	}
	if len(near) == 0 {
		return fmt.Errorf("`%s` has no command %q", cmd.CommandPath(), name)
	}
	return fmt.Errorf("`%s` has no command %q; did you mean `%s`?", cmd.CommandPath(), name, strings.Join(near, "` or `"))
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}
