"""The functions through which an operation reports while it runs, and their defaults."""

import logging
from collections.abc import Callable

from orchestrator.journal.events import Event

OnEvent = Callable[[Event], None]
OnText = Callable[[str], None]

log_progress: OnText = logging.getLogger("torpor").info
log_warning: OnText = logging.getLogger("torpor").warning
