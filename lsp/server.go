package lsp

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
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

	args    []string
	env     []string
	options string // initializationOptions, as JSON
	// runsBuildFiles marks a server that cannot open a project without running
	// its build files. It gets the person's checkout as its project, and sees a
	// workspace's files as loose documents.
	runsBuildFiles bool
	adapt          func(*Launch, Place) error // fits a launch to a project

	npm       []string // the packages that Install gets with npm,
	goPackage string   // or the one that it gets with go,
	byHand    string   // or else the command that the person runs
}

var (
	typescript = &Server{
		Program: "typescript-language-server", args: []string{"--stdio"}, adapt: chooseTypeScript,
		Extensions: map[string]string{
			".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
			".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		},
		npm: []string{"typescript-language-server@5.3.0", "typescript@5.9.3"},
	}
	gopls = &Server{
		Program: "gopls", Extensions: map[string]string{".go": "go"},
		goPackage: "golang.org/x/tools/gopls@v0.23.0",
	}
	pyright = &Server{
		Program: "pyright-langserver", args: []string{"--stdio"}, adapt: addVirtualEnvironments,
		Extensions: map[string]string{".py": "python", ".pyi": "python"},
		npm:        []string{"pyright@1.1.414"},
	}
	rustAnalyzer = &Server{
		Program: "rust-analyzer", Extensions: map[string]string{".rs": "rust"},
		options: `{"cargo": {"buildScripts": {"enable": false}}, "procMacro": {"enable": false}, "checkOnSave": false}`,
		// A project's .cargo/config.toml can name programs of its own for these.
		env:    []string{"RUSTC=rustc", "RUSTC_WRAPPER=", "RUSTC_WORKSPACE_WRAPPER="},
		byHand: "rustup component add rust-analyzer",
	}
	jdtls = &Server{
		Program: "jdtls", Extensions: map[string]string{".java": "java"}, runsBuildFiles: true,
		byHand: "brew install jdtls",
	}
	rubyLSP = &Server{
		Program: "ruby-lsp", Extensions: map[string]string{".rb": "ruby", ".rake": "ruby"}, runsBuildFiles: true,
		byHand: "gem install ruby-lsp",
	}
	clangd = &Server{
		Program: "clangd", args: []string{"--background-index=false"}, // the index would be written into the tree
		Extensions: map[string]string{".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp", ".hpp": "cpp"},
		byHand:     proc.InstallCommand("clangd", "llvm"),
	}
	csharpLS = &Server{
		Program: "csharp-ls", Extensions: map[string]string{".cs": "csharp"}, runsBuildFiles: true,
		byHand: "dotnet tool install --global csharp-ls",
	}
	intelephense = &Server{
		Program: "intelephense", args: []string{"--stdio"}, Extensions: map[string]string{".php": "php"},
		npm: []string{"intelephense@1.18.5"},
	}
)

// Servers returns each server of Languages once.
func Servers() (servers []*Server) {
	for _, language := range Languages {
		if !slices.Contains(servers, language.Server) {
			servers = append(servers, language.Server)
		}
	}
	return servers
}

// ServerNamed returns the server whose Program is name.
func ServerNamed(name string) (*Server, error) {
	for _, server := range Servers() {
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

// path finds the program, or returns "". What Install put in place comes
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

// ByHand returns the command that installs a server that has no Installer.
func (s *Server) ByHand() string { return s.byHand }

// addVirtualEnvironments shows pyright a project's packages as plain folders.
// Given the environment itself, it would run the python in there.
func addVirtualEnvironments(launch *Launch, place Place) (err error) {
	var settings struct {
		Python struct {
			Analysis struct {
				ExtraPaths      []string `json:"extraPaths"`
				AutoSearchPaths bool     `json:"autoSearchPaths"`
			} `json:"analysis"`
		} `json:"python"`
	}
	analysis := &settings.Python.Analysis
	analysis.AutoSearchPaths = true
	for _, root := range place.Roots {
		dir := filepath.Join(place.Workspace, root)
		folders, _ := fs.Glob(os.DirFS(dir), "*venv/lib/python*/site-packages") // the pattern is well formed
		for _, folder := range folders {
			analysis.ExtraPaths = append(analysis.ExtraPaths, filepath.Join(dir, folder))
		}
	}
	if analysis.ExtraPaths != nil {
		launch.settings, err = json.Marshal(settings)
	}
	return err
}
