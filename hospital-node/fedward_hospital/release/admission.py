"""Whether a hospital takes a task on. It takes no word of the aggregator's on trust."""

from fedward.errors import FedwardError
from fedward.models.protections import check_planned, check_protections
from fedward.spec.conditions import Conditions
from fedward_hospital.node.work import Work
from fedward_hospital.tasks import Task

LEARNT = {"weights", "trees", "histograms"}
"""The releases that come from training."""
MASKED = {"secure.train", "secure.exchange"}
NOISED = {*MASKED, "averaging.train"}


def check_task(work: Work, name: str, task: Task) -> None:
    spec, learns = work.job.spec, bool(LEARNT.intersection(task.releases))
    if not work.shard.placement.simulated and work.conditions != Conditions():
        raise FedwardError("simulated conditions are not for a site's own data")
    # A run that is to train is refused at its first task, before any statistic has left.
    _check_policy(work, task, trains=learns or work.site.name in (spec.train_at or []))
    check_protections(spec, work.model.card)
    if learns and spec.secure_aggregation and name not in MASKED:
        raise FedwardError(f"under `secure_aggregation` it does not answer {name!r} in the clear")
    if spec.privacy:
        if learns and (name not in NOISED or work.model.personal):
            raise FedwardError(f"under `privacy` it does not answer {name!r} without noise")
        if work.shard.placement.shares_patients:
            raise FedwardError(
                "some of its patients are at other hospitals too, so `privacy` would not hold for "
                "them. Load the data with a partition that keeps each patient at one hospital."
            )
        check_planned(spec, work.job.round)


def _check_policy(work: Work, task: Task, trains: bool) -> None:
    policy, spec = work.policy, work.job.spec
    if policy.models is not None and work.model.name not in policy.models:
        raise FedwardError(
            f'its policy (models) does not allow "{work.model.name}". It allows: '
            f"{', '.join(policy.models) or 'none'}."
        )
    if refused := [each for each in task.releases if each not in policy.releases]:
        raise FedwardError(
            f"its policy (releases) does not release {refused[0]}. Choose a model that needs none, "
            f'or ask the site to add "{refused[0]}" to `releases` in its policy file.'
        )
    if trains and policy.require_secure_aggregation and not spec.secure_aggregation:
        raise FedwardError(
            "its policy (require_secure_aggregation) lets an update leave only under masks. Set "
            "`secure_aggregation: true` in the run."
        )
    if trains and policy.privacy_budget and not spec.privacy:
        raise FedwardError(
            "its policy (privacy_budget) allows only private training. Set `privacy` in the run, "
            f"with an epsilon of at most {policy.privacy_budget.epsilon:g}."
        )
    if (spec.fold or spec.evaluate_only == "all") and (policy.privacy_budget or not policy.folds):
        raise FedwardError(
            f"its policy ({'privacy_budget' if policy.folds else 'folds'}) keeps training patients "
            "out of evaluation. Leave out `fold`, and evaluate on test patients only."
        )
