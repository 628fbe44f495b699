"""The commands, by topic. Each parses its arguments, calls one operation and shows the result."""
