"""What a report is about: a completed study, and the setting that it describes in full."""

import math
from functools import cached_property

from fedward.api.studies import Study
from fedward.spec.study import MITIGATIONS
from fedward.stats.metrics import METRICS
from fedward_control.errors import ConflictError
from fedward_control.studies.wording import hospital_name

MAX_HOSPITALS = 16
MAX_GROUPS = 24
"""On the page. The CSV files have them all."""


class Subject:
    """A completed study, with what the page picks from its results."""

    def __init__(self, study: Study) -> None:
        if not study.results:
            raise ConflictError(
                f"study {study.id} is {study.status}, and only a completed one has a report"
            )
        self.study, self.design, self.results = study, study.design, study.results
        self.target = self.design.data.target
        self.metric = METRICS[self.design.metric]
        self.rate = self.target.gap_rate.name
        """The name of the rate whose gaps are shown."""
        self.setting = self.results.settings[self.results.leading]
        every_arm = self.setting.arms.items()
        self.arms = {arm: result for arm, result in every_arm if arm not in MITIGATIONS}
        self.mitigations = {arm: result for arm, result in every_arm if arm in MITIGATIONS}
        self.main = self.setting.arms[self.setting.main_arm]

    @cached_property
    def hospitals(self) -> dict[str, str]:
        """Those to show, each with its name for people. Of many, those that fare worst."""

        def score(name: str) -> float:
            views = self.main.by_hospital.get(name)
            value = views.own.metrics[self.metric.name].value if views else None
            return math.inf if value is None else self.metric.merit(value)

        shown = sorted(self.design.hospitals, key=score)[:MAX_HOSPITALS]
        return {h: hospital_name(self.design, h) for h in self.design.hospitals if h in shown}

    def groups(self, attribute: str) -> list[str]:
        """Those to show, with the youngest first. Of many, the largest."""
        found = self.main.widest.by_group[attribute]
        shown = sorted(found, key=lambda name: -found[name].examples)[:MAX_GROUPS]
        return sorted(shown, key=lambda name: name.replace("under ", " "))
