"""Scripts for setting up and maintaining a checkout."""
