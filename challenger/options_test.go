package challenger

import (
	"strings"
	"testing"
)

func TestMistypedEffortIsRefused(t *testing.T) {
	parse := func(effort string) (Options, error) {
		return ParseOptions(func(name string) string { return map[string]string{"codex_effort": effort}[name] })
	}
	if o, err := parse("XHigh"); err != nil || o.Effort != "xhigh" {
		t.Errorf("XHigh gave %q, %v", o.Effort, err)
	}
	if o, err := parse("hihg"); err == nil || o.Effort != "" || !strings.Contains(err.Error(), `nearest is "high"`) {
		t.Errorf("hihg gave %q, %v", o.Effort, err)
	}
}
