"""Installs the browser in which the dashboard is tested."""

from orchestrator.sandbox import packages

if __name__ == "__main__":
    packages.install(["chromium"], "to test its dashboard", print)
