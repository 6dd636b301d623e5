package rehearsal

import "testing"

func TestStories(t *testing.T) { Stories(t, "testdata", nil) }

func TestTerminal(t *testing.T) {
	stage := Start(t)
	term := stage.Terminal(stage.Dir, "sh", "-c", `test -t 0 && read -r word && echo "got $word" && exit 3`)
	term.Type("this")
	term.Press("Enter")
	term.Await(`got this\n\[exit status 3\]`)
}
