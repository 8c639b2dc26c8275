#!/usr/bin/env bash
# Installs goreleaser, which builds the archives and the Debian packages.
set -euo pipefail

[ -x .tools/goreleaser/bin/goreleaser ] ||
	micromamba create -q -y -p "$(realpath -m .tools)/goreleaser" -c conda-forge goreleaser=2.11.2
mkdir -p .tools/bin
ln -sfn ../goreleaser/bin/goreleaser .tools/bin/goreleaser
