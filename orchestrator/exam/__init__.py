"""The exam, which measures whether a creature learns from experience."""
