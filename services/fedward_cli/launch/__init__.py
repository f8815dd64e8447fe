"""Starting a federation, finding a running one, and getting data into it."""

import time

from fedward.errors import FedwardError


class Deadline:
    """The time that a loop may spend waiting for another process."""

    def __init__(self, seconds: float = 120) -> None:
        self._end = time.monotonic() + seconds

    def pause(self, complaint: str) -> None:
        """Sleep until the next look or, if the time is up, fail with the complaint."""
        if time.monotonic() > self._end:
            raise FedwardError(complaint)
        time.sleep(0.05)
