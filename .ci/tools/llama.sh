#!/usr/bin/env bash
# Installs llama.cpp's server and a tiny open model, for the test that takes a job through a real model.
set -euo pipefail

[ -x .tools/llama/bin/llama-server ] || micromamba create -q -y -p "$PWD/.tools/llama" -c conda-forge 'llama.cpp=9222=cpu*'
mkdir -p .tools/bin
ln -sfn ../llama/bin/llama-server .tools/bin/llama-server

model=.tools/llama/smollm2-135m-instruct.gguf
[ ! -e "$model" ] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bash .ci/tools/uv.sh
.tools/bin/uv venv -q "$work/python"
.tools/bin/uv pip install -q -p "$work/python" gguf==0.17.1 numpy==2.2.6 huggingface_hub==0.36.0
"$work/python/bin/python" .ci/tools/llama-model.py "$work" "$model.part"
mv "$model.part" "$model"
