"""Whatever waits for the operator, in one shape for the terminal, the browser and the phone."""
