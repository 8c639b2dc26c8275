#!/usr/bin/env bash
# Installs the agent programs that the engines' tests drive, each folder of which a test names in sandbox.toolchains.
# They stay off .tools/bin, so that no other test meets them.
set -euo pipefail

install() { npm install --global --no-audit --no-fund --loglevel=error "$@"; }

programs() {
  [ -x .tools/agents/bin/opencode ] ||
    install --prefix .tools/agents --allow-scripts=@anthropic-ai/claude-code,opencode-ai \
      @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @github/copilot@1.0.102 opencode-ai@1.19.5
}

# Squad needs Node.js 22.5 or later.
squad() {
  [ -x .tools/squad-node/bin/node ] || micromamba create -q -y -p "$PWD/.tools/squad-node" -c conda-forge nodejs=26.10.0
  [ -x .tools/squad/bin/squad ] ||
    PATH="$PWD/.tools/squad-node/bin:$PATH" install --prefix .tools/squad --ignore-scripts \
      @bradygaster/squad-cli@0.10.0 @bradygaster/squad-sdk@0.13.1
}

programs &
squad
wait $!
