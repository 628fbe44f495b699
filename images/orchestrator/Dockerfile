# Torpor itself, for running in a Kubernetes cluster. Build it from the top of the source:
#   docker build -f images/orchestrator/Dockerfile -t IMAGE .
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates git openssh-client python3-venv tini tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --home-dir /var/lib/torpor torpor

# Only these are copied, so that no creature and no secret gets into the image.
COPY pyproject.toml constraints.txt README.md LICENSE /tmp/source/
COPY orchestrator /tmp/source/orchestrator
COPY genome /tmp/source/genome
COPY images /tmp/source/images
RUN python3 -m venv /opt/torpor \
 && /opt/torpor/bin/pip install --no-cache-dir --constraint /tmp/source/constraints.txt \
      '/tmp/source[kubernetes]' \
 && rm -rf /tmp/source

ENV PATH=/opt/torpor/bin:$PATH TORPOR_HOME=/var/lib/torpor/home TORPOR_SANDBOX=kubernetes
USER 1000
WORKDIR /var/lib/torpor
ENTRYPOINT ["tini", "--", "torpor"]
CMD ["up", "--port", "8677"]
