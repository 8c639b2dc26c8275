#!/usr/bin/env bash
# Installs callgraph, against which the code graph's callers are measured.
set -euo pipefail
[ -x .tools/bin/callgraph ] || GOBIN=$(realpath -m .tools/bin) go install golang.org/x/tools/cmd/callgraph@v0.53.0
