#!/usr/bin/env bash
# Installs the Bicep CLI, for the tests of bicep_validate.
set -euo pipefail

[ -f .tools/bicep/libexec/bicep/bicep.dll ] || micromamba create -q -y -p "$PWD/.tools/bicep" -c conda-forge bicep=0.29.47

# The package's launcher needs an activated environment, and names an older .NET than the one it comes with.
rm -f .tools/bicep/bin/bicep
cat >.tools/bicep/bin/bicep <<'LAUNCHER'
#!/bin/sh
prefix=$(dirname "$(dirname "$(readlink -f "$0")")")
exec "$prefix/lib/dotnet/dotnet" exec --roll-forward Major "$prefix/libexec/bicep/bicep.dll" "$@"
LAUNCHER
chmod +x .tools/bicep/bin/bicep
mkdir -p .tools/bin
ln -sfn ../bicep/bin/bicep .tools/bin/bicep
