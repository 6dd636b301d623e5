# What is shipped, and the test that it works once installed.
GORELEASER ?= go run github.com/goreleaser/goreleaser/v2@v2.11.2
RELEASE     = VERSION=$$(bin/tares version | cut -d' ' -f2) $(GORELEASER) release --snapshot --clean

# Where each shell looks, under a prefix's share folder.
BASH_COMPLETION := bash-completion/completions/tares
FISH_COMPLETION := fish/vendor_completions.d/tares.fish
ZSH_COMPLETION  := zsh/site-functions/_tares
COMPLETIONS     := $(BASH_COMPLETION) $(FISH_COMPLETION) $(ZSH_COMPLETION)

.PHONY: share dist dist-here test-install

share: build
	@rm -rf bin/share
	@mkdir -p $(addprefix bin/share/,man/man1 $(dir $(COMPLETIONS)))
	@bin/tares completion bash > bin/share/$(BASH_COMPLETION)
	@bin/tares completion fish > bin/share/$(FISH_COMPLETION)
	@bin/tares completion zsh > bin/share/$(ZSH_COMPLETION)
	@bin/tares man bin/share/man/man1
	@gzip -n bin/share/man/man1/*.1

dist: share
	$(RELEASE)

# For this machine only. Without -trimpath, Go links what `make build` has compiled.
dist-here: share
	sed -e "s/targets: .*/targets: [$$(go env GOOS)_$$(go env GOARCH)]/" -e '/flags: \[-trimpath\]/d' .goreleaser.yaml | ($(RELEASE) --config -)

# It needs a system with dpkg, and the clone that it installs from holds only what is committed.
test-install: dist-here clis packages /usr/share/bash-completion/bash_completion
	go test -count=1 -vet=off $(TESTFLAGS) ./.ci/install

/usr/share/bash-completion/bash_completion:
	@.ci/packages bash-completion
