#!/usr/bin/env bash
# Installs cosign, the outside verifier in the tests of proofs.
set -euo pipefail

[ -x .tools/cosign/bin/cosign ] || micromamba create -q -y -p "$PWD/.tools/cosign" -c conda-forge cosign=3.0.4
mkdir -p .tools/bin
ln -sfn ../cosign/bin/cosign .tools/bin/cosign
