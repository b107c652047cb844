# Builds the program in cmd/$COMMAND:
#
#   docker build --build-arg COMMAND=kongo --build-arg VERSION=1.2.3 -t kongo:1.2.3 .
#
# With --build-arg CGO_ENABLED=0 the program is static, and its Kafka client is franz-go.

# With cgo the program links glibc, so both images must be of one Debian release.
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUNTIME_IMAGE=gcr.io/distroless/base-nossl-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The folder under cmd/ to build.
ARG COMMAND=kongo
# Shown in headwater_build_info and the image's label.
ARG VERSION=dev
# With cgo, librdkafka is linked in, with its own TLS and compression.
ARG CGO_ENABLED=1
RUN --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/headwater/headwater/app.version=${VERSION}" \
    -o .out/service "./cmd/${COMMAND}"

# This base holds glibc, CA certificates and time zones, and no shell.
FROM ${RUNTIME_IMAGE}
ARG COMMAND=kongo
ARG VERSION=dev
LABEL org.opencontainers.image.title="${COMMAND}" org.opencontainers.image.version="${VERSION}"
COPY --from=build /src/.out/service /service
# Kubernetes can verify runAsNonRoot only for a numeric user.
USER 65532:65532
EXPOSE 8080
# The program is PID 1 and gets SIGTERM itself. It writes no files, so the root can be read-only.
ENTRYPOINT ["/service"]
