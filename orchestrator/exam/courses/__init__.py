"""The courses that ship with Torpor. Each is made from a seed and a number of episodes."""
