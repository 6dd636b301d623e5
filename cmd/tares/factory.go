package main

import "github.com/spf13/cobra"

func factoryCommands(*terminal) []*cobra.Command { return []*cobra.Command{newLSPCommand()} }
