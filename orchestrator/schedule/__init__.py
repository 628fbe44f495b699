"""What is due for a creature, and when."""
