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
        board:
          files: ["!$test", "${base-path}/crew/board/**"]
          deny: [{pkg: os, desc: the board touches no disk or process}, {pkg: database/sql}, {pkg: net}, {pkg: tares/crew}]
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
          deny: [*crew, *doctor, *server, *ship, *hook, {pkg: tares/challenger}, {pkg: tares/lsp}]
        # Whatever the rules above do not name, a new package too, is a leaf.
        leaves:
          files: ["!$test", "!${base-path}/{cmd,crew,doctor,challenger,lsp}/**", "!**/internal/{server,ship,hook,git,claude,codex,forge,proc,spool,rehearsal}/**"]
          list-mode: lax
          allow: [tares/internal/event, tares/internal/api, tares/internal/config, tares/internal/text, tares/internal/jsonl, tares/internal/secret, tares/internal/transcript, tares/templates]
          deny: [{pkg: tares/, desc: "a leaf imports only leaves; give the package its layer in .golangci.yml"}]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
