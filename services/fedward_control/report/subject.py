"""What a report is about: a completed study, and the setting that it describes in full."""

import math
from dataclasses import dataclass
from functools import cached_property

from fedward.api.studies import ArmResult, Design, Results, SettingResult
from fedward.spec.study import MITIGATIONS, Arm
from fedward.stats.metrics import METRICS
from fedward_control.studies.wording import hospital_name

MAX_HOSPITALS = 16
MAX_GROUPS = 24
"""On the page. The CSV files have them all."""


@dataclass(frozen=True)
class Subject:
    """A completed study, with what the page picks from its results."""

    design: Design
    results: Results

    @property
    def setting(self) -> SettingResult:
        """The one that did best on validation patients."""
        return self.results.settings[self.results.leading]

    @property
    def arms(self) -> dict[Arm, ArmResult]:
        """The ways of training, without the mitigations."""
        return {arm: each for arm, each in self.setting.arms.items() if arm not in MITIGATIONS}

    @property
    def mitigations(self) -> dict[Arm, ArmResult]:
        """The arms that try to close a gap."""
        return {arm: each for arm, each in self.setting.arms.items() if arm in MITIGATIONS}

    @property
    def main(self) -> ArmResult:
        """The arm that the page leads with."""
        return self.setting.arms[self.setting.main_arm]

    @property
    def rate(self) -> str:
        """The name of the rate whose gaps are shown."""
        return self.design.data.target.gap_rate.name

    @property
    def metrics(self) -> list[str]:
        """The study's own comes first."""
        usual = ["accuracy", "f1", "recall", "precision", "brier"]
        if self.design.data.target.has_positive:
            usual = ["auroc", "auprc", "f1", "recall", "precision", "specificity"]
        return list(dict.fromkeys([self.design.metric, *usual]))

    @cached_property
    def hospitals(self) -> dict[str, str]:
        """Those to show, each with its name for people. Of many, those that fare worst."""

        def score(name: str) -> float:
            views = self.main.by_hospital.get(name)
            value = views.own.metrics[self.design.metric].value if views else None
            return math.inf if value is None else METRICS[self.design.metric].merit(value)

        shown = sorted(self.design.hospitals, key=score)[:MAX_HOSPITALS]
        return {h: hospital_name(self.design, h) for h in self.design.hospitals if h in shown}

    def groups(self, attribute: str) -> list[str]:
        """Those to show, with the youngest first. Of many, the largest."""
        found = self.main.widest.by_group[attribute]
        shown = sorted(found, key=lambda name: -found[name].examples)[:MAX_GROUPS]
        return sorted(shown, key=lambda name: name.replace("under ", " "))
