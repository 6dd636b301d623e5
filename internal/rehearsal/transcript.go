package rehearsal

import (
	"fmt"
	"strings"
	"time"
)

// EventsPerTurn is how many events the record makes of each turn of a Transcript.
const EventsPerTurn = 5

// Transcript returns turns of a session as Claude Code writes them, numbered
// from first: a prompt, a reply with a tool call, and that call's output.
func Transcript(session string, first, turns int, output string) string {
	var lines strings.Builder
	start, result := time.Now().Add(-time.Hour), encode(output)
	for turn := first; turn < first+turns; turn++ {
		line := func(n int, kind, message string, args ...any) {
			fmt.Fprintf(&lines, `{"parentUuid":null,"isSidechain":false,"type":%q,"message":%s,"uuid":"%08x-0000-4000-8000-%012x","timestamp":%q,`+
				`"userType":"external","cwd":"/home/dev/app","sessionId":%q,"version":"2.1.358","gitBranch":"main"}`+"\n",
				kind, fmt.Sprintf(message, args...), uint32(3*turn+n)*2654435761, turn, start.Add(time.Duration(turn)*time.Millisecond).UTC().Format(time.RFC3339Nano), session)
		}
		line(0, "user", `{"role":"user","content":"Prompt %d"}`, turn)
		line(1, "assistant", `{"id":"msg_%d","role":"assistant","model":"claude-opus-5-6","content":[{"type":"text","text":"I will run the tests."},`+
			`{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"npm test"}}],"usage":{"input_tokens":1000,"output_tokens":100}}`, turn)
		line(2, "user", `{"role":"user","content":[{"tool_use_id":"toolu_%d","type":"tool_result","content":%s,"is_error":false}]}`, turn, result)
	}
	return lines.String()
}
