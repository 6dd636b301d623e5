package lsp

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"tares/internal/config"
	"tares/internal/proc"
)

// A Server is a language server that Tares knows how to start. It runs outside
// the sandbox on files that a builder writes, so each is set up not to run them.
type Server struct {
	Program    string
	Extensions map[string]string // the protocol's language id for each file extension

	languages []Language
	args      []string
	env       []string
	options   string // initializationOptions, as JSON
	// runsBuildFiles marks a server that cannot open a project without running
	// its build files. It gets the person's checkout as its project, and sees a
	// workspace's files as loose documents.
	runsBuildFiles bool
	adapt          func(*Launch, Place) error // fits a launch to a project

	npm       []string // the packages that Installer gets with npm,
	goPackage string   // or the one that it gets with go,
	ByHand    string   // or else the command that the person runs
}

// Servers returns every server.
func Servers() []*Server { return slices.Clone(servers) }

// ServerNamed returns the server whose Program is name.
func ServerNamed(name string) (*Server, error) {
	for _, server := range servers {
		if server.Program == name {
			return server, nil
		}
	}
	return nil, fmt.Errorf("%q is not a language server that Tares knows; run `tares factory doctor --fix`", name)
}

// A Place is where a server works.
type Place struct {
	Workspace string   // the tree to check
	Checkout  string   // the person's own copy of it: the only one whose programs may run
	Roots     []string // the server's projects, relative to either
}

// A Launch is a server made ready for one place.
type Launch struct {
	Label      string // what runs, for people
	Extensions map[string]string
	Package    string // the npm package whose own dependency the server is, if any

	cmd      proc.Cmd        // its Dir is the project's root
	options  json.RawMessage // sent with initialize
	settings json.RawMessage // sent after it
	relayed  bool
}

// Launch prepares s for a place, or returns a *Fault.
func (s *Server) Launch(place Place) (Launch, error) {
	launch := Launch{
		Label: s.Program, Extensions: s.Extensions, relayed: true, options: json.RawMessage(s.options),
		cmd: proc.Cmd{Name: s.path(), Args: s.args, Env: s.env, Dir: place.Workspace},
	}
	if s.runsBuildFiles {
		launch.cmd.Dir = place.Checkout
	}
	if s.adapt != nil {
		if err := s.adapt(&launch, place); err != nil {
			return Launch{}, err
		}
	}
	if launch.cmd.Name == "" {
		return Launch{}, &Fault{Kind: Missing, Server: s.Program}
	}
	return launch, nil
}

// path finds the program, or returns "". What Installer put in place comes
// first, since it is there to stand in for a broken one on PATH.
func (s *Server) path() string {
	for _, name := range []string{installed("bin", s.Program), installed("node_modules", ".bin", s.Program), s.Program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func installed(elem ...string) string { return config.Path("lsp", filepath.Join(elem...)) }

// Installer returns the command that installs s under TARES_HOME, if there is one.
func (s *Server) Installer() (cmd proc.Cmd, ok bool) {
	switch {
	case s.npm != nil:
		cmd = proc.Cmd{Name: "npm", Args: append([]string{"install", "--prefix", installed(),
			"--save-exact", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"}, s.npm...)}
	case s.goPackage != "":
		cmd = proc.Cmd{Name: "go", Args: []string{"install", s.goPackage}, Env: []string{"GOBIN=" + installed("bin")}}
	default:
		return cmd, false
	}
	cmd.Dir = "/" // out of reach of any project's settings
	return cmd, true
}
