# `make dist` runs this. It sets VERSION, and first writes bin/share.
version: 2
project_name: tares

builds:
  - &build
    id: tares
    main: ./cmd/tares
    binary: bin/tares
    # `make dist-here` rewrites the next two lines.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: [-s -w]
    env: [CGO_ENABLED=0]
  - <<: *build
    id: tares-hook
    main: ./cmd/tares-hook
    binary: bin/tares-hook

# An archive is laid out as a prefix, so unpacking it into ~/.local installs it.
archives:
  - builds_info: &root {owner: root, group: root}
    files:
      - {src: bin/share, dst: share, info: *root}
      - {src: README.md, dst: share/doc/tares/README.md, info: *root}
      - {src: docs, dst: share/doc/tares/docs, info: *root}

nfpms:
  - formats: [deb]
    bindir: /usr # each binary is named bin/…
    section: devel
    maintainer: Tares
    description: Run a crew of Claude Code sessions, with Codex challenging every commit
    dependencies: ["git (>= 1:2.39)", bubblewrap, socat]
    recommends: [bash-completion]
    contents:
      - {src: bin/share/man/man1/*, dst: /usr/share/man/man1/}
      - {src: bin/share/bash-completion/completions/tares, dst: /usr/share/bash-completion/completions/tares}
      - {src: bin/share/fish/vendor_completions.d/tares.fish, dst: /usr/share/fish/vendor_completions.d/tares.fish}
      - {src: bin/share/zsh/site-functions/_tares, dst: /usr/share/zsh/vendor-completions/_tares}
      - {src: README.md, dst: /usr/share/doc/tares/README.md}
      - {src: docs, dst: /usr/share/doc/tares/docs}

checksum:
  name_template: checksums.txt

# A snapshot needs no tag or remote, and publishes nothing.
snapshot:
  version_template: "{{ .Env.VERSION }}"
