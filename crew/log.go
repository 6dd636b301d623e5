package crew

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"tares/internal/jsonl"
	"tares/internal/text"
)

// Remark is a line of a station's conversation.
type Remark struct {
	Format  int       `json:"format"`
	Time    time.Time `json:"time"`
	Speaker Speaker   `json:"speaker"`
	Tool    string    `json:"tool,omitempty"`
	Text    string    `json:"text"`
}

// Speaker says where a remark came from.
type Speaker string

// The speakers.
const (
	FromTares  Speaker = "tares"
	FromModel  Speaker = "claude"
	ToolCall   Speaker = "call"
	ToolResult Speaker = "result"
	ToolError  Speaker = "error"
	FromHook   Speaker = "hook"
)

func (c *Crew) logPath(station string) string { return c.Path("logs", station+".jsonl") }

// Log adds to a station's conversation. Claude Code's own transcript has the uncut text.
func (c *Crew) Log(station string, speaker Speaker, tool, words string) error {
	return jsonl.Append(c.logPath(station), Remark{Format: 1, Time: time.Now(), Speaker: speaker, Tool: tool, Text: text.Head(words, 8000)})
}

// ReadLog visits a station's remarks from an offset on, and returns the next offset.
func (c *Crew) ReadLog(station string, offset int64, visit func(Remark)) (int64, error) {
	next, _, err := jsonl.Read(c.logPath(station), offset, visit)
	return next, err
}

// Logs returns the stations that have a log, with the latest to speak last.
func (c *Crew) Logs() (stations []string) {
	entries, _ := os.ReadDir(c.Path("logs")) // none before the first station
	spoke := map[string]time.Time{}
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".jsonl")
		if info, err := entry.Info(); ok && err == nil {
			stations, spoke[name] = append(stations, name), info.ModTime()
		}
	}
	slices.SortFunc(stations, func(x, y string) int { return spoke[x].Compare(spoke[y]) })
	return stations
}

// FindLog returns the station that a person means by name: a station's, a ticket's id, or "" for the latest.
func (c *Crew) FindLog(name string) (string, error) {
	stations := c.Logs()
	for _, station := range slices.Backward(stations) {
		if name == "" || strings.EqualFold(station, name) || strings.EqualFold(station, "builder-"+name) {
			return station, nil
		}
	}
	if len(stations) == 0 {
		return "", errors.New("no station has a log yet, or `tidy` has removed them; start the crew with `tares factory crew up`")
	}
	return "", fmt.Errorf("no station called %q has run, or `tidy` has removed its log; the latest are %s", name, strings.Join(stations[max(0, len(stations)-8):], ", "))
}
