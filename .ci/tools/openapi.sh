#!/usr/bin/env bash
# Installs GitHub's published description of its REST API and webhooks into .tools/openapi.
# Set ERRAND_OPENAPI_DIR to that folder's absolute path to check the GitHub stand-in against it.
set -euo pipefail

package=@octokit/openapi@24.0.0
dir=$PWD/.tools/openapi

if [[ -f $dir/version && $(<"$dir/version") == "$package" ]]; then
  exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The package describes every edition of GitHub. Keep github.com's file, which holds the webhooks too.
archive=$work/$(cd "$work" && npm pack --silent "$package")
tar -xzf "$archive" -C "$work" package/generated/api.github.com.json package/LICENSE
mkdir -p "$dir"
mv "$work/package/generated/api.github.com.json" "$work/package/LICENSE" "$dir/"
echo "$package" >"$dir/version"
