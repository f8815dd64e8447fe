"""Whether a hospital takes a task on. It takes no word of the aggregator's on trust."""

from functools import lru_cache
from typing import Any

from fedward.errors import FedwardError
from fedward.models.cards import card_named
from fedward.models.conflicts import check_conflicts
from fedward.protocol.messages import Job, Summand, Task
from fedward.protocol.tasks import MASK
from fedward.spec.base import validated
from fedward.spec.run import Conditions
from fedward_hospital.node.work import Work
from fedward_hospital.release.policy import Policy


@lru_cache(maxsize=4)
def admitted_job(header: str) -> Job:
    """The job in a header, unless its settings conflict. A round's messages share one header."""
    job = Job.model_validate_json(header)
    card = card_named(str(job.spec.model.name))
    validated(card.options, job.spec.model.options, "model")  # a plugin may have been edited
    check_conflicts(job.spec, card, job.round)
    return job


def check_task(work: Work, policy: Policy, task: Task[Any, Any], masked: bool) -> None:
    """Refuse a task that the policy, or the run's own protections, do not allow."""
    spec, name = work.job.spec, task.name
    if work.info and work.info.name != spec.model.name:
        raise FedwardError(f'it was sent a "{work.info.name}" in a run of another model')
    if not work.shard.placement.simulated and work.conditions != Conditions():
        raise FedwardError("simulated conditions are not for a site's own data")
    # A run that is to train is refused at its first task, before any statistic has left.
    _check_policy(work, policy, task, trains=task.trains or work.site.name in (spec.train_at or []))
    if masked and not issubclass(task.reply, Summand):
        raise FedwardError(f"its reply to {name!r} cannot be masked")
    if task.trains and spec.secure_aggregation and not masked and task is not MASK:
        raise FedwardError(f"under `secure_aggregation` it does not answer {name!r} in the clear")
    if spec.privacy:
        if task.trains and (not task.noised or (work.info and work.info.personal)):
            raise FedwardError(f"under `privacy` it does not answer {name!r} without noise")
        if work.shard.placement.shares_patients:
            raise FedwardError(
                "some of its patients are at other hospitals too, so `privacy` would not hold for "
                "them. Load the data with a partition that keeps each patient at one hospital."
            )


def _check_policy(work: Work, policy: Policy, task: Task[Any, Any], trains: bool) -> None:
    spec = work.job.spec
    if policy.models is not None and spec.model.name not in policy.models:
        raise FedwardError(
            f'its policy (models) does not allow "{spec.model.name}". It allows: '
            f"{', '.join(policy.models) or 'none'}."
        )
    refused = [each for each in task.releases if each not in policy.releases]
    if refused:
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
