# Builds the archives of a release into dist/, and publishes nothing. See docs/install.md.
version: 2
project_name: retake

before:
  hooks:
    - scripts/release-files.sh bin/release

builds:
  - main: ./cmd/retake
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/retake-dev/retake/internal/version.stamped=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    # Without these, an archive would name the account that built it.
    builds_info: &owner
      owner: root
      group: root
      mtime: "{{ .CommitDate }}"
    files:
      - { src: LICENSE, info: *owner }
      - { src: README.md, info: *owner }
      - { src: docs, info: *owner }
      - { src: bin/release/THIRD_PARTY_NOTICES.txt, strip_parent: true, info: *owner }
      - { src: bin/release/completions/*, dst: completions, strip_parent: true, info: *owner }

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
