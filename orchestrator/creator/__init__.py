"""Deep sleep: evaluation, the gate and proposals."""
