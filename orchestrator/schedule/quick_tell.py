"""The reason that the schedule gives for a wake that a message has brought forward."""

MESSAGE_WAITS = "A message waits for it."
