# Every target installs what it needs into ignored folders.
CLAUDE_CODE := 2.1.358
CODEX       := 0.177.4
GOLANGCI    := v2.15.0
PREFIX      ?= $(HOME)/.local

export CGO_ENABLED := 0

.PHONY: build install tools test lint bench

build:
	go build -o bin/ ./cmd/...

-include .ci/lsp.mk

tools: .tools/clis-$(CLAUDE_CODE)-$(CODEX)

.tools/clis-$(CLAUDE_CODE)-$(CODEX):
	npm install --prefix .tools --no-audit --no-fund --loglevel=error \
		@anthropic-ai/claude-code@$(CLAUDE_CODE) @openai/codex@$(CODEX)
	touch $@

test: build tools
	go test -count=1 -timeout 14m ./...

lint:
	.tools/bin/golangci-lint run
	go vet ./...

# One package at a time, so that nothing else competes for the processor.
bench: build tools
	@go test -p 1 -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x -timeout 30m ./... > bin/bench.log; \
		status=$$?; grep '^|' bin/bench.log; [ $$status = 0 ] || cat bin/bench.log; exit $$status
