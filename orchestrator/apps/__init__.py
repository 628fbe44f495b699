"""A command that a creature keeps running between wakes, with its log and its port."""
