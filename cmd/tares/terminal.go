package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/AlecAivazis/survey/v2"
	"github.com/AlecAivazis/survey/v2/core"
	surveyterm "github.com/AlecAivazis/survey/v2/terminal"
	"github.com/charmbracelet/x/ansi"
	"github.com/fatih/color"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// terminal is where commands print and ask. Results go to out and commentary
// to err. Pass words that Tares did not write through text.Plain or text.Line.
type terminal struct {
	out, err        io.Writer
	style, errStyle style
	interactive     bool // a person can answer questions
	width           int  // of out, or 0 when it is no terminal
}

func newTerminal() *terminal {
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 for a pipe
	return &terminal{
		out: os.Stdout, style: styleFor(os.Stdout),
		err: os.Stderr, errStyle: styleFor(os.Stderr),
		interactive: isTerminal(os.Stdin) && isTerminal(os.Stderr),
		width:       width,
	}
}

// wipeLine clears a line of progress, for the next to take its place.
const wipeLine = "\r" + ansi.EraseEntireLine

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printf prints a line of results.
func (t *terminal) printf(format string, args ...any) { fmt.Fprintf(t.out, format+"\n", args...) }

// notef prints a line of commentary.
func (t *terminal) notef(format string, args ...any) { fmt.Fprintf(t.err, format+"\n", args...) }

// printJSON prints a result for programs.
func (t *terminal) printJSON(value any) error {
	encoder := json.NewEncoder(t.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// jsonList makes an empty list print as [] rather than null.
func jsonList[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// printTable prints rows in columns under a dim header. Cells may be styled.
func (t *terminal) printTable(header []string, rows [][]string) {
	for i, line := range columns(append([][]string{header}, rows...)) {
		if i == 0 {
			line = t.style.dim(line)
		}
		t.printf("%s", line)
	}
}

// columns pads cells so that they line up, however they are styled.
func columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		lines[r] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// ask puts a question to the person. Check interactive first.
func (t *terminal) ask(prompt survey.Prompt, answer any, opts ...survey.AskOpt) error {
	core.DisableColor = !t.errStyle.enabled
	err := survey.AskOne(prompt, answer, append(opts, survey.WithStdio(os.Stdin, os.Stderr, os.Stderr))...)
	if errors.Is(err, surveyterm.InterruptErr) {
		return errors.New("interrupted; nothing was changed")
	}
	return err
}

// style colours text for one stream, when that is a terminal and NO_COLOR is unset.
type style struct{ enabled bool }

func styleFor(file *os.File) style {
	return style{enabled: isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s style) good(text string) string { return s.paint(color.FgGreen, text) }
func (s style) warn(text string) string { return s.paint(color.FgYellow, text) }
func (s style) bad(text string) string  { return s.paint(color.FgRed, text) }
func (s style) busy(text string) string { return s.paint(color.FgCyan, text) }
func (s style) dim(text string) string  { return s.paint(color.Faint, text) }
func (s style) bold(text string) string { return s.paint(color.Bold, text) }

func (s style) paint(attribute color.Attribute, text string) string {
	if !s.enabled {
		return text
	}
	brush := color.New(attribute)
	brush.EnableColor()
	return brush.Sprint(text)
}
