# From the repository's root: docker build --file deploy/Dockerfile --tag wasmill .
# CI does not build this image.
FROM rust:1.100-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source/host --root /output

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -r /var/lib/apt/lists \
    && install --directory --owner 10001 --mode 700 /cache && mkdir /plugins
COPY --from=build /output/bin/wasmill /usr/local/bin/
USER 10001
ENV WASMILL_PLUGINS=/plugins WASMILL_CACHE_DIR=/cache
ENTRYPOINT ["wasmill"]
CMD ["run"]
