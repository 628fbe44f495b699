"""The channel to the genome, and the host's side of a wake."""
