# `make dist` runs this from the repository's root. DIST_ARCH limits it to one architecture.
# CC_amd64 and CC_arm64 name C compilers. A build that has none leaves tree-sitter out of the code graph.
version: 2
project_name: errand

builds:
  - &build
    id: amd64
    goarch: [amd64]
    skip: '{{ eq (envOrDefault "DIST_ARCH" "") "arm64" }}'
    goos: [linux]
    main: ./cmd/errand
    env:
      - 'CGO_ENABLED={{ if envOrDefault (print "CC_" .Arch) "" }}1{{ else }}0{{ end }}'
      - 'CC={{ envOrDefault (print "CC_" .Arch) "gcc" }}'
    tags: [netgo, osusergo]
    flags: [-trimpath]
    ldflags: ['-s -w -extldflags -static -X github.com/errand-bot/errand/app.version=v{{ .Version }}']
    mod_timestamp: '{{ .CommitTimestamp }}'
  - <<: *build
    id: arm64
    goarch: [arm64]
    skip: '{{ eq (envOrDefault "DIST_ARCH" "") "amd64" }}'

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - docs/*
      - deploy/errand.example.yml
      - deploy/systemd/*
      - {src: deploy/debian/bwrap.apparmor, dst: deploy/apparmor/bwrap}

nfpms:
  - formats: [deb]
    file_name_template: '{{ .ProjectName }}_{{ .Version }}_{{ .Arch }}'
    maintainer: Errand <errand@errand.invalid>
    section: devel
    description: |-
      GitHub App that turns issues into pull requests with a signed proof
      Errand works on a labelled issue in a sandbox, asks when it must, and opens a
      pull request with a signed record of what was run.
    dependencies: [git, bubblewrap, ca-certificates, passwd]
    contents:
      - {src: deploy/systemd/errand.service, dst: /usr/lib/systemd/system/errand.service, file_info: {mode: 0644}}
      - {src: deploy/systemd/errand.socket, dst: /usr/lib/systemd/system/errand.socket, file_info: {mode: 0644}}
      - {src: deploy/systemd/errand-wake.service, dst: /usr/lib/systemd/system/errand-wake.service, file_info: {mode: 0644}}
      - {src: deploy/systemd/errand-wake.timer, dst: /usr/lib/systemd/system/errand-wake.timer, file_info: {mode: 0644}}
      - {src: deploy/systemd/environment, dst: /etc/errand/environment, type: config, file_info: {mode: 0600}}
      - {src: deploy/errand.example.yml, dst: /usr/share/errand/errand.example.yml, file_info: {mode: 0644}}
      - {src: deploy/debian/bwrap.apparmor, dst: /usr/share/errand/apparmor/bwrap, file_info: {mode: 0644}}
      - {src: docs/*.md, dst: /usr/share/doc/errand/, file_info: {mode: 0644}}
      - {src: docs/extending/*.md, dst: /usr/share/doc/errand/extending/, file_info: {mode: 0644}}
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm
      postremove: deploy/debian/postrm

checksum:
  name_template: SHA256SUMS

# Nothing is published, so every build is a snapshot. A clean checkout of a tag has that tag's version.
snapshot:
  version_template: >-
    {{ if eq .Summary .Tag }}{{ .Version }}{{ else }}{{ incpatch .Version }}-dev.{{ .CommitTimestamp }}+{{ .ShortCommit }}{{ end }}

release:
  disable: true
changelog:
  disable: true
