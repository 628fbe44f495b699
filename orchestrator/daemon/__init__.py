"""The long-running orchestrator process: starting it, stopping it, and its log."""
