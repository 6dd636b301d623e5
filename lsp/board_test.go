package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"tares/internal/proc"
	"tares/internal/rehearsal"
)

// BenchmarkAwaitEdit times what Tares adds to an edit when the server answers at once.
func BenchmarkAwaitEdit(b *testing.B) {
	after := func(files int) func() {
		dir := b.TempDir()
		shared := &board{file: filepath.Join(dir, "board.json"), state: boardState{Version: boardVersion, Session: proc.Identify(os.Getpid())}}
		edit := func(path string) {
			shared.edited(path, 1)
			shared.answered(path, 1)
			await(b.Context(), shared.file, path)
		}
		for i := range files {
			edit(filepath.Join(dir, fmt.Sprint(i, ".go")))
		}
		return func() { edit(filepath.Join(dir, "0.go")) }
	}
	times := rehearsal.Medians(101, after(500), after(50))
	rehearsal.Ratio("waiting for an edit's diagnostics, after 500 edited files / 50", times[0], times[1], 10)
}
