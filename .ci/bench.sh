#!/usr/bin/env bash
# bench.sh [PATTERN]: runs the measurements whose names match, beside their baselines. ERRAND_BINARY is the program.
# The baselines srt and Docker need root, apt and npm. Without those, their rows show Errand's own figure alone.
set -euo pipefail
cd "$(dirname "$0")/.."

install_srt() {
	[ ! -e .tools/srt/done ] || return 0
	npm install --global --no-audit --no-fund --loglevel=error --prefix .tools/srt @anthropic-ai/sandbox-runtime@0.0.78
	micromamba create -q -y -p "$PWD/.tools/srt/helpers" -c conda-forge socat=1.8.1.3 ripgrep=15.2.0
	touch .tools/srt/done
}

go test -c -ldflags '-s -w' -vet=off -tags bench -o bin/bench.test ./cmd/errand/e2e/bench
# Sandboxes show every toolchain on the PATH, and which of the tests' tools are there depends on what ran before.
measure=(env -u GOFLAGS PATH="${PATH#"$PWD/.tools/bin:"}" "$PWD/bin/bench.test" -test.run "${1:-.}" -test.timeout 1h)

if command -v npm >/dev/null && command -v micromamba >/dev/null; then
	install_srt
	export ERRAND_BENCH_SRT=$PWD/.tools/srt/bin/srt
	ERRAND_BENCH_PATH=$PWD/.tools/srt/helpers/bin:$(dirname "$(command -v node)")
	export ERRAND_BENCH_PATH
fi
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null && command -v micromamba >/dev/null; then
	bash .ci/backends/install.sh
	export ERRAND_BENCH_DOCKER=$PWD/.tools/backends/usr/bin/docker
	exec bash .ci/backends/run.sh docker "${measure[@]}"
fi
exec "${measure[@]}"
