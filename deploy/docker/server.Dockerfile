# The server. From the repository's root:
#   docker build -f deploy/docker/server.Dockerfile -t errand .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=development
# These flags replace the Makefile's, which give up some optimisation for a quicker build.
RUN make build VERSION="$VERSION" GOFLAGS=-trimpath

FROM mambaorg/micromamba:2.9.0 AS micromamba

# The egress presets ask go, npm and pip, on the server, which registries to use.
FROM node:22-bookworm-slim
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
