version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      mode: restricted
    depguard:
      # Imports point one way; docs/architecture.md draws the layers.
      rules:
        shipped:
          files: ["!$test", "!**/internal/rehearsal/**"]
          deny:
            - {pkg: tares/internal/rehearsal, desc: only tests, benchmarks and the demo use scripted models}
        crew:
          files: ["!$test", "${base-path}/crew/**"]
          deny: [&doctor {pkg: tares/doctor}, &server {pkg: tares/internal/server}, &ship {pkg: tares/internal/ship}, &hook {pkg: tares/internal/hook}]
        doctor:
          files: ["!$test", "${base-path}/doctor/**"]
          deny: [&crew {pkg: tares/crew}, *server, *ship, *hook]
        server:
          files: ["!$test", "**/internal/server/**"]
          deny: [*crew, *doctor, *ship, *hook]
        ship:
          files: ["!$test", "**/internal/ship/**"]
          deny: [*crew, *doctor, *server, *hook]
        hook:
          files: ["!$test", "**/internal/hook/**"]
          deny: [*crew, *doctor, *server, *ship]
        core:
          files: ["!$test", "${base-path}/challenger/**", "${base-path}/lsp/**"]
          deny: [*crew, *doctor, *server, *ship, *hook]
        outside:
          files: ["!$test", "**/internal/{git,claude,codex,forge,proc,spool}/**"]
          deny: [*crew, *doctor, *server, *ship, *hook, &challenger {pkg: tares/challenger}, &lsp {pkg: tares/lsp}]
        leaves:
          files: ["!$test", "**/internal/{event,api,config,text,jsonl,secret,transcript}/**", "${base-path}/templates/**"]
          deny: [*crew, *doctor, *server, *ship, *hook, *challenger, *lsp, {pkg: tares/internal/git}, {pkg: tares/internal/claude}, {pkg: tares/internal/codex}, {pkg: tares/internal/forge}, {pkg: tares/internal/proc}, {pkg: tares/internal/spool}]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
