"""The one object that a worker asks about its takes."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import Future

from pipeline.checks.settings import CheckSettings
from pipeline.checks.signal import check_signal
from pipeline.checks.take import Take
from pipeline.checks.verdict import Verdict


class Checker:
    """Make it before the engine, and give the engine `reserved_memory`. Any thread may submit."""

    def __init__(
        self, settings: CheckSettings, *, device: str = "cpu", languages: Collection[str | None] = ()
    ) -> None:
        """`languages` are those of the job's rows, so that only their recognisers are loaded."""
        self._settings = settings
        self.reserved_memory = 0.0
        """GiB of GPU memory."""

    def submit(self, take: Take) -> Future[Verdict]:
        """Checks the signal on the calling thread; a transcript comes later, with its batch."""
        future: Future[Verdict] = Future()
        if self._settings.level == "none":
            future.set_result(Verdict(level="none"))
        else:
            worst = check_signal(take)
            future.set_result(Verdict(level="signal", worst=worst, advisory=self._settings.advisory))
        return future

    def close(self) -> None:
        """Finishes the takes that were submitted, and frees the recognisers."""
