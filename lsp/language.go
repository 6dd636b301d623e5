// Package lsp finds which languages a repository has, proves that their
// language servers work, and hands those servers to Claude Code.
package lsp

import "tares/internal/proc"

// A Language is what Tares needs to find a language and to try its server.
type Language struct {
	ID      string   // as in the check "lsp.<ID>"
	Name    string   // for people
	Markers []string // names of files that mark a project's root; "*.x" matches an extension
	Sample  Sample
}

// A Sample is a document whose last line is a mistake. It never reaches the disk.
// Where a server checks types only in files that the build names, it is a syntax error.
type Sample struct{ Extension, Text string }

// servers is all that Tares knows about languages, in the order of reports.
var servers = []*Server{
	{
		Program: "typescript-language-server", args: []string{"--stdio"}, adapt: chooseTypeScript,
		languages: []Language{
			{"typescript", "TypeScript", []string{"tsconfig.json"}, Sample{".ts", "export const n: number = 'one';"}},
			{"javascript", "JavaScript", []string{"package.json", "jsconfig.json"}, Sample{".js", "const n = ;"}},
		},
		Extensions: map[string]string{
			".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
			".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		},
		npm: []string{"typescript-language-server@5.3.0", "typescript@5.9.3"},
	},
	{
		Program:    "gopls",
		languages:  []Language{{"go", "Go", []string{"go.mod", "go.work"}, Sample{".go", "package sample\n\nvar N int = \"one\""}}},
		Extensions: map[string]string{".go": "go"},
		goPackage:  "golang.org/x/tools/gopls@v0.23.0",
	},
	{
		Program: "pyright-langserver", args: []string{"--stdio"}, adapt: addVirtualEnvironments,
		languages: []Language{{"python", "Python",
			[]string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "pyrightconfig.json"}, Sample{".py", "n: int = 'one' +"}}},
		Extensions: map[string]string{".py": "python", ".pyi": "python"},
		npm:        []string{"pyright@1.1.414"},
	},
	{
		Program:    "rust-analyzer",
		languages:  []Language{{"rust", "Rust", []string{"Cargo.toml"}, Sample{".rs", "const N: i32 = ;"}}},
		Extensions: map[string]string{".rs": "rust"},
		options:    `{"cargo": {"buildScripts": {"enable": false}}, "procMacro": {"enable": false}, "checkOnSave": false}`,
		// A project's .cargo/config.toml can name programs of its own for these.
		env:    []string{"RUSTC=rustc", "RUSTC_WRAPPER=", "RUSTC_WORKSPACE_WRAPPER="},
		ByHand: "rustup component add rust-analyzer",
	},
	{
		Program: "jdtls", runsBuildFiles: true,
		languages:  []Language{{"java", "Java", []string{"pom.xml", "build.gradle", "build.gradle.kts"}, Sample{".java", "class Sample { int n = ; }"}}},
		Extensions: map[string]string{".java": "java"},
		ByHand:     "brew install jdtls",
	},
	{
		Program: "ruby-lsp", runsBuildFiles: true,
		languages:  []Language{{"ruby", "Ruby", []string{"Gemfile", "*.gemspec"}, Sample{".rb", "n = )"}}},
		Extensions: map[string]string{".rb": "ruby", ".rake": "ruby"},
		ByHand:     "gem install ruby-lsp",
	},
	{
		Program: "clangd", args: []string{"--background-index=false"}, // the index would be written into the tree
		languages: []Language{{"cpp", "C/C++",
			[]string{"CMakeLists.txt", "meson.build", "configure.ac", "compile_commands.json", "compile_flags.txt"}, Sample{".c", "int n = ;"}}},
		Extensions: map[string]string{".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp", ".hpp": "cpp"},
		ByHand:     proc.InstallCommand("clangd", "llvm"),
	},
	{
		Program: "csharp-ls", runsBuildFiles: true,
		languages:  []Language{{"csharp", "C#", []string{"*.csproj", "*.sln", "*.slnx"}, Sample{".cs", "class Sample { int n = ; }"}}},
		Extensions: map[string]string{".cs": "csharp"},
		ByHand:     "dotnet tool install --global csharp-ls",
	},
	{
		Program: "intelephense", args: []string{"--stdio"},
		languages:  []Language{{"php", "PHP", []string{"composer.json"}, Sample{".php", "<?php\n$n = ;"}}},
		Extensions: map[string]string{".php": "php"},
		npm:        []string{"intelephense@1.18.5"},
	},
}
