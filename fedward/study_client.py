"""The Python client's calls for studies and assessments."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fedward.api.assessment import Assessment
from fedward.api.studies import Design, Study, StudyRequest, StudySummary
from fedward.client import RECONNECT_SECONDS, Client, UnreachableError
from fedward.spec.run import RunSpec
from fedward.spec.study import StudySpec

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Studies:
    """The studies and assessments of a client's federation."""

    client: Client

    def start(
        self, dataset: str, run: RunSpec, study: StudySpec, reuse: Sequence[int] = ()
    ) -> Study:
        """Start a study. A run in `reuse` stands in for one of its runs with the same plan."""
        body = _body(dataset, run, study) | {"reuse": list(reuse)}
        return self.client.fetch(Study, "POST", "/v1/studies", json=body)

    def check(self, dataset: str, run: RunSpec, study: StudySpec) -> Design:
        """What `start` would do, or why it would refuse."""
        body = _body(dataset, run, study)
        return self.client.fetch(Design, "POST", "/v1/studies/designs", json=body)

    def all(self) -> list[StudySummary]:
        """Every study, without its results."""
        return self.client.list_of(StudySummary, "/v1/studies")

    def get(self, id: int) -> Study:
        """A study as it stands now, with its results once it has completed."""
        return self.client.fetch(Study, "GET", f"/v1/studies/{id}")

    def cancel(self, id: int) -> StudySummary:
        """Stop a study, and return it."""
        return self.client.fetch(StudySummary, "POST", f"/v1/studies/{id}/cancel")

    def resume(self, id: int) -> StudySummary:
        """Go on with a study that has stopped. This does not wait for its runs."""
        return self.client.fetch(StudySummary, "POST", f"/v1/studies/{id}/resume")

    def progress(self, id: int) -> Iterator[StudySummary]:
        """The study whenever it changes, until it ends. This outlasts a restart of control."""
        shown, heard = None, time.monotonic()
        while shown is None or shown.status == "running":
            if shown:
                time.sleep(POLL_SECONDS)
            try:
                study = self.client.fetch(StudySummary, "GET", f"/v1/studies/{id}/progress")
            except UnreachableError:
                if shown is None or time.monotonic() - heard > RECONNECT_SECONDS:
                    raise
                continue
            heard = time.monotonic()
            if study != shown:
                shown = study
                yield study

    def wait(self, id: int) -> Study:
        """The study, once it has ended in any way."""
        *_, last = self.progress(id)
        return self.get(last.id)

    def report(self, id: int) -> bytes:
        """A zip file of the HTML report, with its tables, figures and predictions."""
        return self.client.request("GET", f"/v1/studies/{id}/report.zip", timeout=None).content

    def assessment(self, run: int) -> Assessment:
        """The metrics of a run's last round, with their intervals."""
        return self.client.fetch(Assessment, "GET", f"/v1/runs/{run}/assessment")


def _body(dataset: str, run: RunSpec, study: StudySpec) -> dict[str, Any]:
    request = StudyRequest(dataset=dataset, run=run, study=study)
    return request.model_dump(mode="json", exclude_unset=True)
