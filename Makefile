# Each target does its own set-up, into the ignored folders bin, dist and .tools.
PREFIX ?= $(HOME)/.local

export CGO_ENABLED := 0

.PHONY: build install uninstall crew demo test lint bench

build:
	go build -o bin/ ./cmd/...

include .ci/tools.mk

# install(1) unlinks before it writes, so a running crew or hook keeps the program that it has.
install: build
	install -d "$(PREFIX)/bin"
	install bin/tares-hook bin/tares "$(PREFIX)/bin"

uninstall:
	"$(PREFIX)/bin/tares" plugin uninstall
	"$(PREFIX)/bin/tares" down
	rm "$(PREFIX)/bin/tares" "$(PREFIX)/bin/tares-hook"

# make crew REPO=~/code/app GOAL="Add discount codes" [FLAGS="--builders 4"]
# Your own claude and codex come first on PATH, and the pinned ones stand in for any that is missing.
crew: install clis sandbox
	@test -n "$$REPO" || { echo 'Name your repository: make crew REPO=DIR GOAL="what to build"' >&2; exit 2; }
	@case "$$REPO" in "~"/*) REPO="$$HOME/$${REPO#??}";; esac; cd "$$REPO" && \
		PATH="$$PATH:$(CURDIR)/.tools/node_modules/.bin" "$(PREFIX)/bin/tares" factory crew up $(FLAGS) $${GOAL:+-- "$$GOAL"}

demo: build clis sandbox .tools/typescript/installed
	go run ./internal/rehearsal/demo

test: build tools
	go test -count=1 -timeout 30m $(TESTFLAGS) ./...

lint:
	$(GOLANGCI) run
	go vet ./...

# One package at a time, so that nothing else competes for the processor. ONLY picks benchmarks by name.
bench: build tools
	@go test -p 1 -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x -timeout 60m ./... > bin/bench.log; \
		status=$$?; grep '^|' bin/bench.log; [ $$status = 0 ] || cat bin/bench.log; exit $$status
