version: "2"
run:
  timeout: 20m
  tests: true
  build-tags: [netgo, osusergo, slow, backends, measure, bench]
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, rowserrcheck, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
