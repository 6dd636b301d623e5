package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tares/internal/text"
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
// After a switch that is a setting, any lone word is suspect: it would become a goal, and be paid for.
func straySwitchValue(cmd *cobra.Command, args []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, arg := range args {
			suspect := slices.Contains(strings.Fields("true false yes no on off"), strings.ToLower(arg)) ||
				flagSettings[flag.Name] != "" && len(strings.Fields(arg)) == 1
			if suspect && flag.Value.Type() == "bool" && flag.Value.String() == "true" && (err == nil || flagSettings[flag.Name] != "") {
				err = fmt.Errorf("a switch takes no word after it, so %q would be an argument; give the switch alone for on, or as in --%s=false", arg, flag.Name)
			}
		}
	})
	return err
}

// explainFlag names the flag that is nearest to one that does not exist.
func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		return usageErrorf("%w; the nearest is --%s", err, text.Nearest(unknown.GetSpecifiedName(), names))
	}
	return usageErrorf("%w", err)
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
