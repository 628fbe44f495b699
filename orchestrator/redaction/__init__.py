"""Takes secrets out of text: the registered ones, and whatever looks like a credential."""
