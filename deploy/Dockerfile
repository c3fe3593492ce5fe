# From the root of a clone: docker build -f deploy/Dockerfile -t berth .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which Go takes the version.
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/berth ./cmd/berth
RUN mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/berth /usr/local/bin/berth
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /var/lib/berth
USER 65532:65532
VOLUME /var/lib/berth
WORKDIR /var/lib/berth

# Loopback is of no use in a container. The server will not start on these addresses until it is
# given TLS and an access file, or --insecure.
ENV BERTH_LISTEN=:7420 BERTH_HTTP_LISTEN=:7421 BERTH_DATA_DIR=/var/lib/berth BERTH_LOG_FORMAT=json
EXPOSE 7420 7421
ENTRYPOINT ["/usr/local/bin/berth"]
CMD ["serve"]
