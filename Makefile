# Each target installs what it needs beyond Go and git.
.PHONY: build demo test test-slow test-backends test-cgo measure-graph lint bubblewrap dist test-install

MODULE  := github.com/errand-bot/errand
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)

export PATH := $(CURDIR)/.tools/bin:$(PATH)

# On a new machine most of the time goes to compiling dependencies. Every target, the linter and the release build use
# the same flags, so that each package is compiled once; leaving out debug information saves nearly a third more.
export GOFLAGS     += -trimpath -gcflags=all=-dwarf=false
export CGO_ENABLED := 0
GO      := GOGC=400 GOMEMLIMIT=3GiB go
GO_TEST := $(GO) test -ldflags '-s -w' -count=1 -vet=off -exec 'env -u GOGC -u GOMEMLIMIT -u GOFLAGS'

# The code graph needs cgo for languages other than Go. With these tags, nothing else is compiled again for it.
# `make build C_COMPILER=` leaves it out.
C_COMPILER ?= $(shell sh deploy/c-compiler.sh)
CGO         = $(if $(C_COMPILER),CGO_ENABLED=1 CC='$(C_COMPILER)')
CGO_TAGS   := netgo,osusergo

build:
	$(CGO) $(GO) build -tags $(CGO_TAGS) -o bin/errand \
		-ldflags '-s -w -extldflags -static -X $(MODULE)/app.version=$(VERSION)' ./cmd/errand
	$(if $(C_COMPILER),,@echo "Built without cgo: the code graph indexes Go alone. See docs/code-graph.md.")

bubblewrap:
	@bash .ci/bubblewrap.sh

# DEMO=--live uses your own model; DEMO=--auto answers the question by itself.
demo: bubblewrap build
	@bin/errand demo $(DEMO)

# vet has a target of its own, and would take this one a minute longer on a new machine.
test: C_COMPILER =
test: bubblewrap build
	ERRAND_BINARY=$(CURDIR)/bin/errand $(GO_TEST) ./...

# The tests behind the build tag "slow": other toolchains, real servers, and most journeys.
test-slow: bubblewrap build
	bash .ci/install-tools.sh
	ERRAND_BINARY=$(CURDIR)/bin/errand ERRAND_OPENAPI_DIR=$(CURDIR)/.tools/openapi \
		$(GO_TEST) -tags slow -timeout 30m $$(bash .ci/slow-packages.sh)

# Every backend, against real servers that live in private namespaces while it runs. It needs root, apt and micromamba.
test-backends: bubblewrap build
	bash .ci/backends/install.sh
	$(GO) test -c -ldflags '-s -w' -vet=off -tags backends -o bin/backends.test ./cmd/errand/e2e/backends
	ERRAND_BINARY=$(CURDIR)/bin/errand bash .ci/backends/run.sh "docker ssh kubernetes" \
		bin/backends.test -test.parallel 8 -test.timeout 20m

# Three servers on PostgreSQL and S3 finish JOBS jobs, while one is killed and one is frozen. test-slow runs ten.
.PHONY: soak
soak: JOBS = 100
soak: bubblewrap build
	bash .ci/tools/postgres.sh
	bash .ci/tools/seaweedfs.sh
	ERRAND_BINARY=$(CURDIR)/bin/errand ERRAND_SOAK_JOBS=$(JOBS) \
		$(GO_TEST) -tags slow -timeout 2h -v -run '/soak' ./cmd/errand/e2e/cluster

# The table in docs/performance.md, each row beside its baseline. It is no part of CI.
.PHONY: bench
bench: bubblewrap build
	ERRAND_BINARY=$(CURDIR)/bin/errand bash .ci/bench.sh $(BENCH)

# The tree-sitter parsers, which need a C compiler.
test-cgo:
	CGO_ENABLED=1 $(GO) vet -tags $(CGO_TAGS) ./jobs/internal/codegraph/treesitter
	CGO_ENABLED=1 $(GO_TEST) -tags $(CGO_TAGS) ./jobs/internal/codegraph/treesitter

# The figures in docs/code-graph.md. It takes a few minutes, and is no part of CI.
measure-graph: bubblewrap
	bash .ci/callgraph.sh
	$(GO_TEST) -tags measure -timeout 1h -v -run 'TestAccuracy|TestCost' ./jobs/internal/codegraph

lint:
	bash .ci/tools/golangci-lint.sh
	go vet -tags slow,backends,measure,bench ./...
	golangci-lint run ./...
	$(if $(C_COMPILER),$(CGO) golangci-lint run --build-tags $(CGO_TAGS) ./jobs/internal/codegraph/treesitter)

# Static archives and Debian packages, in dist/. DIST_ARCH=amd64 or arm64 builds only that one.
dist:
	bash .ci/tools/goreleaser.sh
	CC_amd64="$$(sh deploy/c-compiler.sh amd64)" CC_arm64="$$(sh deploy/c-compiler.sh arm64)" \
		DIST_ARCH=$(DIST_ARCH) nice goreleaser release --snapshot --clean --timeout 2h --config deploy/goreleaser.yml

# Installs from the .deb and with go install, runs the demo with each, and removes both. It needs root or sudo.
test-install: DIST_ARCH = $(shell go env GOARCH)
test-install: bubblewrap dist
	bash .ci/test-install.sh
