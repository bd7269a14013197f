"""Tell the user how a long wait is going."""

import logging
import time

SECONDS_BETWEEN_NOTICES = 8

logger = logging.getLogger("ice")


class Progress:
    """Logs a notice every few seconds, and none for work that ends sooner."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def tell(self, notice: str) -> None:
        if (now := time.monotonic()) - self._last >= SECONDS_BETWEEN_NOTICES:
            self._last = now
            logger.info("%s", notice)
