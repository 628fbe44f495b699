"""The client for MCP servers. Only `connection` and the two links import the `mcp` package."""
