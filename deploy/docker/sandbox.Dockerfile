# What a sandbox has: tools, and no secret. Build the server's image first, since this one takes the guest from it:
#   docker build -f deploy/docker/sandbox.Dockerfile -t errand-sandbox deploy/docker
ARG ERRAND_IMAGE=errand
ARG GO_IMAGE=golang:1.26-bookworm
ARG NODE_IMAGE=node:22-bookworm-slim

FROM ${ERRAND_IMAGE} AS server
FROM ${GO_IMAGE} AS go

FROM ${NODE_IMAGE}
# More of Debian, such as chromium for the browser; and agent programs, each with its version.
ARG APT_PACKAGES=""
ARG NPM_PACKAGES=""
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        build-essential ca-certificates ccache curl git jq procps python3 python3-pip python3-venv ripgrep unzip $APT_PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && if [ -n "$NPM_PACKAGES" ]; then npm install --global $NPM_PACKAGES && npm cache clean --force; fi
COPY --from=go /usr/local/go /usr/local/go
RUN ln -s /usr/local/go/bin/go /usr/local/go/bin/gofmt /usr/local/bin/
COPY --from=server /usr/local/bin/errand /usr/local/bin/errand
# Errand sets the user and the command itself.
USER 1000:1000
