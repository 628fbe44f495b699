"""Conversations with a model, and what they cost."""
