#!/usr/bin/env bash
# Installs SeaweedFS, the S3-compatible store in the tests of several servers.
set -euo pipefail

[ -x .tools/seaweedfs/bin/weed ] || micromamba create -q -y -p "$PWD/.tools/seaweedfs" -c conda-forge seaweedfs=4.18
mkdir -p .tools/bin
ln -sfn ../seaweedfs/bin/weed .tools/bin/weed
