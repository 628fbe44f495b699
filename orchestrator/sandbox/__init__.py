"""Starting untrusted processes, on Docker or bubblewrap."""
