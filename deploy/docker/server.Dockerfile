# The server. From the repository's root:
#   docker build -f deploy/docker/server.Dockerfile -t errand .
ARG GO_IMAGE=golang:1.26-bookworm
ARG NODE_IMAGE=node:22-bookworm-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2.9.0

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=development
# A release's flags replace the Makefile's usual ones, which give up some optimisation for a quicker build.
RUN make build VERSION="$VERSION" GOFLAGS="-trimpath -gcflags=all=-dwarf=false"

FROM ${MICROMAMBA_IMAGE} AS micromamba

# The egress presets ask go, npm and pip, on the server, which registries to use.
FROM ${NODE_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git python3-pip tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/errand errand \
    && install -d -m 0700 -o errand -g errand /var/lib/errand
COPY --from=build /usr/local/go /usr/local/go
RUN ln -s /usr/local/go/bin/go /usr/local/bin/go
# With this the server fetches the toolchains that a sandbox's image lacks.
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
COPY --from=build /src/bin/errand /usr/local/bin/errand
USER 10001:10001
# Every command finds errand.yml here, with no --config.
WORKDIR /etc/errand
VOLUME /var/lib/errand
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/readyz"]
# tini reaps the helpers that git leaves behind.
ENTRYPOINT ["tini", "--", "errand"]
CMD ["serve"]
