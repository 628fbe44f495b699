"""Tools that act outside the sandbox, their permissions, and the calls that ask first."""
