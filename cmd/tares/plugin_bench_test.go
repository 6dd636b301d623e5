package main

import (
	"path/filepath"
	"testing"

	"tares/internal/rehearsal"
)

func BenchmarkPlugin(b *testing.B) {
	stage := rehearsal.Start(b)
	written, bare := filepath.Join(stage.Getenv("TARES_HOME"), "marketplace"), filepath.Join(stage.Dir, "marketplace")
	stage.Must("/", "tares", "plugin", "install")
	stage.Must("/", "cp", "-R", written, bare)
	stage.Must("/", "tares", "plugin", "uninstall")
	sh := func(script string) func() { return func() { stage.Sh("/", script) } }
	times := rehearsal.Medians(7,
		sh("tares plugin install --set codex_effort=medium"),
		sh("tares plugin uninstall"),
		sh("claude plugin marketplace add "+bare+`; claude plugin install tares@tares; echo '{"codex_effort": "medium"}' | claude plugin configure tares@tares --values-stdin`),
		sh("claude plugin marketplace list --json; claude plugin marketplace remove tares"),
	)
	rehearsal.Ratio("plugin install / the claude commands that it runs", times[0], times[2], 0)
	rehearsal.Ratio("plugin uninstall / the claude commands that it runs", times[1], times[3], 0)
}
