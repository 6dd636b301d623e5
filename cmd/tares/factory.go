package main

import "github.com/spf13/cobra"

func factoryCommands(ui *terminal) []*cobra.Command {
	factory := &cobra.Command{
		Use:     "factory",
		Short:   "Turn a goal into merged, tested commits",
		Example: "  tares factory doctor   # will a crew work here?",
	}
	factory.AddCommand(newDoctorCommand(ui))
	return []*cobra.Command{factory, newLSPCommand()}
}
