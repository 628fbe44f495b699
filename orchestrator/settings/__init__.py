"""Every setting, and the files that hold them."""
