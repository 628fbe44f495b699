"""What the operator reads. Nothing here changes a creature."""
