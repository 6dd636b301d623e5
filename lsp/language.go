// Package lsp finds which languages a repository has, proves that their
// language servers work, and hands those servers to Claude Code.
package lsp

// A Language is one row of what Tares knows about languages.
type Language struct {
	ID      string   // as in the check "lsp.<ID>"
	Name    string   // for people
	Markers []string // names of files that mark a project's root; "*.x" matches an extension
	Server  *Server
	Sample  Sample
}

// A Sample is a document whose last line is a mistake. It never reaches the disk.
type Sample struct{ Extension, Text string }

// Languages lists every language, in the order of reports. Where a server
// checks types only in files that the build names, the sample is a syntax error.
var Languages = []*Language{
	{"typescript", "TypeScript", []string{"tsconfig.json"}, typescript,
		Sample{".ts", "export const n: number = 'one';"}},
	{"javascript", "JavaScript", []string{"package.json", "jsconfig.json"}, typescript,
		Sample{".js", "const n = ;"}},
	{"go", "Go", []string{"go.mod", "go.work"}, gopls,
		Sample{".go", "package sample\n\nvar N int = \"one\""}},
	{"python", "Python", []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "pyrightconfig.json"}, pyright,
		Sample{".py", "n: int = 'one' +"}},
	{"rust", "Rust", []string{"Cargo.toml"}, rustAnalyzer,
		Sample{".rs", "const N: i32 = ;"}},
	{"java", "Java", []string{"pom.xml", "build.gradle", "build.gradle.kts"}, jdtls,
		Sample{".java", "class Sample { int n = ; }"}},
	{"ruby", "Ruby", []string{"Gemfile", "*.gemspec"}, rubyLSP,
		Sample{".rb", "n = )"}},
	{"cpp", "C/C++", []string{"CMakeLists.txt", "meson.build", "configure.ac", "compile_commands.json", "compile_flags.txt"}, clangd,
		Sample{".c", "int n = ;"}},
	{"csharp", "C#", []string{"*.csproj", "*.sln", "*.slnx"}, csharpLS,
		Sample{".cs", "class Sample { int n = ; }"}},
	{"php", "PHP", []string{"composer.json"}, intelephense,
		Sample{".php", "<?php\n$n = ;"}},
}
