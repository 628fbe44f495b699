"""The parts of speed.py: the model, the contestants, and one module for each benchmark."""
