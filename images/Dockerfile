# The image that creatures run in. Where no registry is reachable, Torpor makes its twin
# from the same package list with mmdebstrap. User, mounts and environment are set at each start.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
ARG EXTRA=
COPY packages.txt /tmp/packages.txt
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs -a /tmp/packages.txt apt-get install -y --no-install-recommends $EXTRA \
 && rm -rf /var/lib/apt/lists/* /tmp/packages.txt
