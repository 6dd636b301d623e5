# The real programs that the tests, the benchmarks and the demo run against.
CLAUDE_CODE := 2.1.358
CODEX       := 0.177.4
GOLANGCI    ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
NPM_INSTALL := npm install --no-audit --no-fund --loglevel=error

.PHONY: tools clis sandbox packages

include .ci/lsp.mk

tools: clis packages .tools/lsp/installed .tools/typescript/installed .tools/git/bin/git

clis: .tools/clis-$(CLAUDE_CODE)-$(CODEX)

.tools/clis-$(CLAUDE_CODE)-$(CODEX):
	$(NPM_INSTALL) --prefix .tools @anthropic-ai/claude-code@$(CLAUDE_CODE) @openai/codex@$(CODEX)
	touch $@

.tools/typescript/installed:
	$(NPM_INSTALL) --prefix .tools/typescript typescript@5.9.3
	touch $@

sandbox:
	@.ci/packages bubblewrap socat

packages:
	@.ci/packages bubblewrap socat tmux git-lfs openssh-client chromium postgresql

# The tests of reftable repositories need git 2.45, which Debian 12 lacks.
.tools/git/bin/git:
	@if git init -h | grep -q ref-format; then mkdir -p $(@D) && ln -s "$$(command -v git)" $@; \
	elif command -v micromamba >/dev/null; then micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/git" --channel conda-forge 'git>=2.45'; \
	else echo 'Some tests need git 2.45 or later. Install that, or micromamba, and run this again.' >&2; exit 1; fi
