# Each target installs what it needs beyond Go and git.
.PHONY: build demo test test-slow test-backends test-cgo measure-graph lint bubblewrap dist test-install

MODULE  := github.com/errand-bot/errand
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)

export PATH := $(CURDIR)/.tools/bin:$(PATH)

# On a new machine most of the time goes to compiling dependencies. Every target and the linter use the same flags
# and tags, so that each package is compiled once, with cgo or without. Leaving out debug information saves nearly a
# third, and not inlining saves as much again on the API clients. A release alone is optimised throughout.
RELEASE_GOFLAGS := $(GOFLAGS) -trimpath -gcflags=all=-dwarf=false
API_CLIENTS := github.com/anthropics github.com/openai github.com/aws github.com/Azure github.com/AzureAD k8s.io \
	github.com/google/go-github github.com/shurcooL github.com/coder/acp-go-sdk github.com/modelcontextprotocol \
	github.com/chromedp github.com/getkin
export GOFLAGS     += -trimpath -gcflags=all=-dwarf=false $(API_CLIENTS:%='-gcflags=%/...=-dwarf=false -l')
export CGO_ENABLED := 0
TAGS := netgo,osusergo

# On two cores, compilers that have one thread each do the same work for less than ones that compete.
CORES   := $(shell getconf _NPROCESSORS_ONLN)
GO      := GOGC=400 GOMEMLIMIT=3GiB $(if $(filter 1 2,$(CORES)),GOMAXPROCS=1) go
# Tests also wait, for timers and the disk, so one more package runs than there are cores.
GO_TEST := $(GO) test -p $(shell expr $(CORES) + 1) -ldflags '-s -w' -count=1 -vet=off \
	-exec 'env -u GOGC -u GOMEMLIMIT -u GOMAXPROCS -u GOFLAGS'

# The code graph needs cgo for languages other than Go. `make build C_COMPILER=` leaves it out.
C_COMPILER ?= $(shell sh deploy/c-compiler.sh)
CGO         = $(if $(C_COMPILER),CGO_ENABLED=1 CC='$(C_COMPILER)')

build:
	$(CGO) $(GO) build -p $(CORES) -tags $(TAGS) -o bin/errand \
		-ldflags '-s -w -extldflags -static -X $(MODULE)/app.version=$(VERSION)' ./cmd/errand
	$(if $(C_COMPILER),,@echo "Built without cgo: the code graph indexes Go alone. See docs/code-graph.md.")

.PHONY: go-flags
go-flags:
	@echo "$$GOFLAGS -tags=$(TAGS)"

bubblewrap:
	@bash .ci/bubblewrap.sh

# DEMO=--live uses your own model; DEMO=--auto answers the question by itself.
demo: bubblewrap build
	@bin/errand demo $(DEMO)

# vet has a target of its own, and would take this one a minute longer on a new machine.
test: C_COMPILER =
test: bubblewrap build
	ERRAND_BINARY=$(CURDIR)/bin/errand TAGS=$(TAGS) bash .ci/test.sh $(GO_TEST)

# The tests behind the build tag "slow": other toolchains, real servers, and most journeys.
test-slow: bubblewrap build
	bash .ci/install-tools.sh
	ERRAND_BINARY=$(CURDIR)/bin/errand ERRAND_OPENAPI_DIR=$(CURDIR)/.tools/openapi \
		$(GO_TEST) -tags $(TAGS),slow -timeout 30m -skip "$$(bash .ci/quick-tests.sh)" $$(bash .ci/slow-packages.sh)

# Every backend, against real servers that live in private namespaces while it runs. It needs root, apt and micromamba.
test-backends: bubblewrap build
	bash .ci/backends/install.sh
	$(GO) test -p $(CORES) -c -ldflags '-s -w' -vet=off -tags $(TAGS),backends -o bin/backends.test ./cmd/errand/e2e/backends
	ERRAND_BINARY=$(CURDIR)/bin/errand bash .ci/backends/run.sh "docker ssh kubernetes" \
		bin/backends.test -test.parallel 8 -test.timeout 20m

# Builds both images on that Docker engine, from bases made with debootstrap, and runs a job from Compose. It is no part of CI.
.PHONY: test-images
test-images: bubblewrap build
	bash .ci/backends/install.sh
	bash .ci/tools/deploy.sh
	$(CGO) GOFLAGS="$(RELEASE_GOFLAGS) -tags=$(TAGS)" bash .ci/backends/install-bases.sh
	$(GO) test -p $(CORES) -c -ldflags '-s -w' -vet=off -tags $(TAGS),backends -o bin/images.test ./cmd/errand/e2e/images
	ERRAND_BINARY=$(CURDIR)/bin/errand bash .ci/backends/run.sh "docker bases" bin/images.test -test.v -test.timeout 1h

# Three servers on PostgreSQL and S3 finish JOBS jobs, while one is killed and one is frozen; then the long form of the
# fault suite, and a sandbox that fills its 4 GiB. test-slow runs the short form of each.
.PHONY: soak
soak: JOBS = 100
soak: bubblewrap build
	bash .ci/tools/postgres.sh
	bash .ci/tools/seaweedfs.sh
	ERRAND_BINARY=$(CURDIR)/bin/errand ERRAND_SOAK_JOBS=$(JOBS) \
		$(GO_TEST) -tags $(TAGS),slow -timeout 2h -v -run '/soak' ./cmd/errand/e2e/cluster
	ERRAND_BINARY=$(CURDIR)/bin/errand ERRAND_SOAK=1 $(GO_TEST) -tags $(TAGS),slow -timeout 2h -v ./cmd/errand/e2e/faults
	ERRAND_BINARY=$(CURDIR)/bin/errand ERRAND_SOAK=1 $(GO_TEST) -tags $(TAGS),slow -v -run SandboxsMemory ./cmd/errand/e2e/limits

# Each fuzz target, or those that match FUZZ, for FUZZTIME. It is no part of CI.
.PHONY: fuzz
FUZZTIME ?= 30s
fuzz:
	GOFLAGS="$$GOFLAGS -tags=$(TAGS)" FUZZTIME=$(FUZZTIME) bash .ci/fuzz.sh '$(FUZZ)'

# The race detector, which needs a C compiler. CI runs it with RACE=short.
.PHONY: test-race
test-race: bubblewrap
	bash .ci/race.sh $(RACE)

# The table in docs/performance.md, each row beside its baseline. It is no part of CI.
.PHONY: bench
bench: bubblewrap build
	GOFLAGS="$$GOFLAGS -tags=$(TAGS)" ERRAND_BINARY=$(CURDIR)/bin/errand bash .ci/bench.sh '$(BENCH)'

# The tree-sitter parsers, which need a C compiler.
test-cgo:
	CGO_ENABLED=1 $(GO) vet -p $(CORES) -tags $(TAGS) ./jobs/internal/codegraph/treesitter
	CGO_ENABLED=1 $(GO_TEST) -tags $(TAGS) ./jobs/internal/codegraph/treesitter

# The figures in docs/code-graph.md. It takes a few minutes, and is no part of CI.
measure-graph: bubblewrap
	bash .ci/callgraph.sh
	$(GO_TEST) -tags $(TAGS),measure -timeout 1h -v -run 'TestAccuracy|TestUpdates' ./jobs/internal/codegraph

# The linter's cache holds paths, so one that other checkouts share gives back findings in their files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint:
	bash .ci/tools/golangci-lint.sh
	$(GO) vet -p $(CORES) -tags $(TAGS),slow,backends,measure,bench ./...
	golangci-lint run ./...
	$(if $(C_COMPILER),$(CGO) golangci-lint run --build-tags $(TAGS) ./jobs/internal/codegraph/treesitter)

# Static archives and Debian packages, in dist/. DIST_ARCH=amd64 or arm64 builds only that one.
dist:
	bash .ci/tools/goreleaser.sh
	CC_amd64="$$(sh deploy/c-compiler.sh amd64)" CC_arm64="$$(sh deploy/c-compiler.sh arm64)" \
		GOFLAGS="$(RELEASE_GOFLAGS)" DIST_ARCH=$(DIST_ARCH) \
		nice goreleaser release --snapshot --clean --timeout 2h --config deploy/goreleaser.yml

# Installs from the .deb and with go install, runs the demo with each, and removes both. It needs root or sudo.
test-install: DIST_ARCH = $(shell go env GOARCH)
test-install: bubblewrap dist
	bash .ci/test-install.sh
