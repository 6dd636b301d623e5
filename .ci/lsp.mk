# The language servers that the tests speak to, laid out as `doctor --fix` lays
# them out. A test holds these versions equal to the ones that it installs.
LSP_NPM := npm install --save-exact --ignore-scripts --prefer-offline --no-audit --no-fund

.tools/lsp/installed: .ci/lsp.mk
	$(LSP_NPM) --prefix .tools/lsp typescript-language-server@5.3.0 typescript@5.9.3 pyright@1.1.414
	$(LSP_NPM) --prefix .tools/lsp/ts7 typescript@7.1.2
	GOBIN="$(CURDIR)/.tools/lsp/bin" go install $$(go list -m -f '{{.Path}}@{{.Version}}' golang.org/x/tools/gopls)
	touch $@
