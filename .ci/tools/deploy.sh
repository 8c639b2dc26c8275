#!/usr/bin/env bash
# Installs Helm, Compose and a Dockerfile linter, for the tests of deploy/.
set -euo pipefail

[ -x .tools/deploy/bin/helm ] || micromamba create -q -y -p "$PWD/.tools/deploy" -c conda-forge kubernetes-helm=4.2.0 docker-compose=5.5.1
[ -x .tools/dockerfile/node_modules/.bin/dockerfile-utils ] ||
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix .tools/dockerfile dockerfile-utils@0.16.3
mkdir -p .tools/bin
ln -sfn ../deploy/bin/helm .tools/bin/helm
ln -sfn ../deploy/bin/docker-compose .tools/bin/docker-compose
ln -sfn ../dockerfile/node_modules/.bin/dockerfile-utils .tools/bin/dockerfile-utils
