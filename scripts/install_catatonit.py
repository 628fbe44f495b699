"""Installs the init program that Podman puts in a container, which conda-forge lacks."""

from orchestrator.sandbox import packages

if __name__ == "__main__":
    packages.install(["catatonit"], "to be tested on Podman", print)
