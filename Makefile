# Each target does its own set-up, into the ignored folders bin, dist and .tools.
PREFIX ?= $(HOME)/.local

# Your own claude and codex come first, and the pinned ones stand in for any that is missing.
WITH_PINNED = $$PATH:$(CURDIR)/.tools/node_modules/.bin

export CGO_ENABLED := 0

.PHONY: build install uninstall crew repo-named demo test lint fuzz bench

build:
	go build -o bin/ ./cmd/...

include .ci/tools.mk .ci/dist.mk

# Each program is renamed into place, so a running crew or hook never finds one missing or half written.
install: share
	@mkdir -p "$(PREFIX)/bin" "$(PREFIX)/share"
	@cd "$(PREFIX)/bin" && for name in tares-hook tares; do install "$(CURDIR)/bin/$$name" .$$name.new && mv -f .$$name.new $$name || exit; done
	@cp -R bin/share/* "$(PREFIX)/share"
	@echo "Installed tares and tares-hook in $(PREFIX)/bin."
	@test "$$(command -v tares)" -ef "$(PREFIX)/bin/tares" || echo 'Put that folder on your PATH: export PATH="$(PREFIX)/bin:$$PATH"' >&2

# A crew cannot work without its hook. With no Claude Code at all, no plugin was installed.
uninstall:
	@! ps -A -ww -o args= | grep -qxF "$$(cd "$(PREFIX)/bin" 2>/dev/null && pwd -P)/tares factory crew supervise" || \
		{ echo 'A crew is running. Run `tares factory crew down` in its repository, and then this again.' >&2; exit 1; }
	@export PATH="$(WITH_PINNED)"; tares="$(PREFIX)/bin/tares"; test ! -e "$$tares" || \
		{ { ! command -v claude >/dev/null || "$$tares" plugin uninstall; } && "$$tares" down; }
	@rm -f "$(PREFIX)/bin/tares" "$(PREFIX)/bin/tares-hook" $(COMPLETIONS:%="$(PREFIX)/share/%") "$(PREFIX)/share/man/man1"/tares.1.gz "$(PREFIX)/share/man/man1"/tares-*.1.gz
	@rm -rf "$(PREFIX)/share/doc/tares"
	@echo "Tares is no longer in $(PREFIX). Your crews' state and the record are kept."

# Otherwise make would expand the $5 in a goal.
override GOAL := $(value GOAL)
export GOAL

# make crew REPO=~/code/app GOAL="Add discount codes" [FLAGS="--builders 4"]
crew: repo-named install clis sandbox
	@case "$$REPO" in "~"/*) REPO="$$HOME/$${REPO#??}";; esac; cd "$$REPO" && \
		PATH="$(WITH_PINNED)" "$(PREFIX)/bin/tares" factory crew up $(FLAGS) $${GOAL:+-- "$$GOAL"}

repo-named:
	@test -n "$$REPO" || { echo 'Name your repository: make crew REPO=DIR GOAL="what to build"' >&2; exit 2; }

demo: build clis sandbox .tools/typescript/installed
	go run ./internal/rehearsal/demo

test: build tools
	go test -count=1 -vet=off -parallel 3 -timeout 30m $(TESTFLAGS) ./...

lint:
	$(GOLANGCI) run ./... ./.ci/install
	go vet ./...

# Each fuzz target in turn. `make test` runs only their seeds.
FUZZTIME ?= 20s
fuzz: build
	@git grep -Eo '^func Fuzz[A-Za-z]+' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x > bin/fuzz.log || { cat bin/fuzz.log; exit 1; }; \
		echo "$$name in $${file%/*}: $$(grep -o 'execs: [0-9]*' bin/fuzz.log | tail -1)"; \
	done

# One package at a time, so that nothing else competes for the processor. ONLY picks benchmarks by name.
bench: build tools
	@go test -p 1 -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x -timeout 60m ./... > bin/bench.log; \
		status=$$?; grep '^|' bin/bench.log; [ $$status = 0 ] || cat bin/bench.log; exit $$status
