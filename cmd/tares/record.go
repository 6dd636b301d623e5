package main

import "github.com/spf13/cobra"

func recordCommands(*terminal) []*cobra.Command { return nil }
