# docker build --build-arg VERSION=1.2.0 -t chokepoint .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /image/chokepoint \
      -ldflags "-s -w -X $(go list -m)/internal/version.release=$VERSION" ./cmd/chokepoint
# Open to all, so that the image also works under a cluster's choice of user.
RUN mkdir -m 1777 /image/tmp /image/results && mkdir /image/etc && \
    echo 'chokepoint:x:65532:65532::/tmp:/sbin/nologin' >/image/etc/passwd

FROM scratch
COPY --from=build /image/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
WORKDIR /results
ENTRYPOINT ["/chokepoint"]
