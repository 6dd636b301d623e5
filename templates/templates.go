// Package templates holds the text that Tares gives to models: the plugin,
// station briefs and review prompts.
package templates

import (
	"io/fs"
	"strings"
	"sync"
	"text/template"

	"tares/internal/text"
)

// set is a group of templates, parsed on first use because every hook links this package.
type set func() *template.Template

func newSet(files fs.FS, pattern string) set {
	return sync.OnceValue(func() *template.Template {
		helpers := template.FuncMap{"fence": text.Fence, "line": text.Line, "join": strings.Join}
		return template.Must(template.New("").Funcs(helpers).Option("missingkey=error").ParseFS(files, pattern))
	})
}

// render fills in a template. They are built in, so a failure is a bug in Tares.
func (s set) render(name string, data any) string {
	var out strings.Builder
	if err := s().ExecuteTemplate(&out, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(out.String())
}
