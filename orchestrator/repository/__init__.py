"""The git repository that a creature works on: commits go in and out, and the host runs git."""
