package main

import "github.com/spf13/cobra"

func challengerCommands(*terminal) []*cobra.Command { return nil }
