"""A scripted model behind a real Messages API, for the demo, the gate and tests."""
