package hook

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"tares/challenger"
)

// FuzzRun checks that any input gets a valid answer, which neither passes work nor ends the challenger.
func FuzzRun(f *testing.F) {
	home := f.TempDir()
	f.Setenv("TARES_HOME", filepath.Join(home, "tares"))
	f.Setenv("HOME", home)
	f.Setenv("PATH", home) // no input can start a program
	f.Chdir(home)
	for _, seed := range []string{
		``, `null`,
		`{"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": "git commit; git push"}}`,
		`{"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "ExitPlanMode", "tool_input": {"plan": "A plan"}}`,
		`{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "mcp__a__b", "tool_input": [], "tool_response": "text", "duration_ms": 1e99}`,
		`{"hook_event_name": "UserPromptExpansion", "session_id": "s", "command_name": "tares:challenger-waive", "command_args": "-1"}`,
		`{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "ExitPlanMode", "tool_response": {"plan": "A plan"}}`,
		`{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "/tares:challenger off"}`,
		`{"hook_event_name": "SessionStart", "session_id": "s", "source": "clear"}`,
		`{"hook_event_name": "SessionEnd", "session_id": "s", "reason": "clear"}`,
		`{"hook_event_name": "Stop", "session_id": "s", "background_tasks": [{"type": "subagent"}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if _, err := (challenger.Hook{SessionID: "s", Dir: home}).Mark(t.Context()); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		err := Run(t.Context(), strings.NewReader(input), &out)
		if err != nil || out.Len() > 0 && !json.Valid([]byte(out.String())) || strings.Contains(out.String(), "internal error") {
			t.Errorf("the hook ended with %v and printed %s", err, &out)
		}
		if !challenger.Marked("s") && !strings.Contains(input, "UserPromptExpansion") {
			t.Error("the challenger is off, though the person typed nothing")
		}
		if strings.Contains(out.String(), "PASS") && !strings.Contains(input, "PASS") {
			t.Errorf("without Codex, the hook printed %s", &out)
		}
	})
}
