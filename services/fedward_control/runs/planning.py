"""From a request to a plan: every default filled in, and everything checked that can be."""

from fedward.api.hospitals import Dataset, Hospital
from fedward.api.runs import Plan, RunRequest
from fedward.dataset import REFERENCE, Description, Holding, hospital_order
from fedward.errors import FedwardError, unknown
from fedward.models.conflicts import check_conflicts, chosen_model, with_choices
from fedward.models.model import Model, ModelInfo
from fedward.spec.run import Choice, RunSpec
from fedward.system.cores import MAX_THREADS, share
from fedward_control.directory import LOAD_HINT, Directory
from fedward_control.errors import ConflictError


def plan_run(request: RunRequest, directory: Directory, start: bytes) -> Plan:
    """`start` is the file of the model that the run starts from, or empty."""
    origin = Model.from_bytes(start).info if start else None
    dataset = directory.dataset(request.dataset)
    settings = {name: getattr(request, name) for name in RunSpec.model_fields}
    spec = RunSpec.model_construct(**settings)
    if origin:
        spec = _inheriting(spec, origin)
    card = chosen_model(spec, dataset.kind)
    spec = with_choices(spec, card)

    everyone = [*dataset.hospitals, *dataset.missing_at]
    train_at = [] if spec.evaluate_only else _in_order(spec.train_at or everyone)
    evaluate_at = _in_order(spec.evaluate_at or everyone)
    spec = spec.model_copy(update={"train_at": train_at or None, "evaluate_at": evaluate_at})
    check_conflicts(spec, card, spec.rounds or 0, data=dataset)
    holdings = _holdings(dataset, _in_order(train_at + evaluate_at), directory)
    data = _common_description(dataset.name, holdings)
    for listed in (train_at, evaluate_at):
        if REFERENCE in listed and len(listed) > 1:
            raise FedwardError("the reference site holds copies of the others' data: list it alone")
    for name in spec.conditions.keys() - {"all", *holdings}:
        raise FedwardError(f"conditions: {unknown('hospital', name, holdings)}")
    for name in spec.threads.keys() - holdings.keys() if isinstance(spec.threads, dict) else ():
        raise FedwardError(f"threads: {unknown('hospital', name, holdings)}")
    viewed = card.view(data)
    if origin:
        _check_fit(viewed, origin, dataset.name)

    sites = directory.sites()
    threshold = card.threshold_under(spec.model.options)
    if origin and not train_at:
        threshold = origin.threshold
    filled = {
        "threshold": spec.threshold or threshold,
        "groups": _groups(spec, data),
        "threads": spec.threads or (_threads(train_at, holdings, sites) if card.heavy else 1),
    }
    spec = spec.model_copy(update=filled)
    if spec.privacy:
        data = data.model_copy(update={"notes": [*data.notes, spec.privacy.caveat()]})
    return Plan(
        dataset=dataset.name,
        data=data,
        shards={name: holding.sha256 for name, holding in holdings.items()},
        simulated=dataset.simulated,
        spec=spec,
        versions={name: sites[name].versions for name in holdings},
    )


def check_unchanged(plan: Plan, directory: Directory) -> None:
    """More rounds on other data would make a run's curve a lie."""
    held = {
        (site.name, holding.sha256)
        for site in directory.sites().values()
        for holding in site.datasets
        if holding.name == plan.dataset
    }
    changed = [name for name, sha256 in plan.shards.items() if (name, sha256) not in held]
    if changed:
        raise ConflictError(
            f'data set "{plan.dataset}" has changed at {", ".join(changed)} since this run began. '
            "Load it as it was, or start a new run with `start_from`."
        )


def _in_order(hospitals: list[str]) -> list[str]:
    return sorted(set(hospitals), key=hospital_order)


def _inheriting(spec: RunSpec, origin: ModelInfo) -> RunSpec:
    if spec.model.name not in (None, origin.name):
        raise FedwardError(f'the starting model is a "{origin.name}", not a "{spec.model.name}"')
    # The hash of a plugin is that of its file as it is now.
    options = {key: value for key, value in origin.options.items() if key != "sha256"}
    model = Choice(name=origin.name, **options | spec.model.options)
    # The shared model has only the initial values of the layers that its hospitals kept.
    kept = origin.personal if origin.card.method.averages else []
    personal = list(dict.fromkeys([*kept, *spec.personal]))
    return spec.model_copy(update={"model": model, "personal": personal})


def _holdings(dataset: Dataset, names: list[str], directory: Directory) -> dict[str, Holding]:
    held = dataset.hospitals | ({REFERENCE: dataset.reference} if dataset.reference else {})
    known = [*directory.sites(), *dataset.missing_at, REFERENCE]
    for name in names:
        if name not in known:
            raise FedwardError(unknown("hospital", name, directory.sites()))
    lacking = [name for name in names if name not in held]
    if lacking:
        raise ConflictError(
            f'data set "{dataset.name}" is not loaded at {", ".join(lacking)}. {LOAD_HINT}'
        )
    return {name: held[name] for name in names}


def _threads(
    train_at: list[str], holdings: dict[str, Holding], sites: dict[str, Hospital]
) -> dict[str, int]:
    """A hospital with a machine of its own uses it all."""
    machines = {name: sites[name].machine for name in train_at}
    threads = {name: min(machine.cores, MAX_THREADS) for name, machine in machines.items()}
    sharing = [name for name, machine in machines.items() if machine.shared]
    if sharing:
        examples = {name: holdings[name].by_split["train"].examples or 1 for name in sharing}
        threads |= share(machines[sharing[0]].cores, examples)
    return threads


def _common_description(name: str, holdings: dict[str, Holding]) -> Description:
    """Sites that loaded their own data must agree on what it means."""
    (first, mine), *others = ((site, each.description) for site, each in holdings.items())
    for site, theirs in others:
        for what in ("kind", "classes", "positive", "details"):
            ours, other = getattr(mine, what), getattr(theirs, what)
            if ours != other:
                raise FedwardError(f'"{name}" has {what} {ours} at {first}, but {other} at {site}')
        odd = sorted({column for column, _ in mine.columns.items() ^ theirs.columns.items()})
        if odd:
            raise FedwardError(
                f'{first} and {site} differ in these columns of "{name}": {", ".join(odd)}. Load '
                "the same ones at each site, using `features`, `ignore` and `categorical`."
            )
    everywhere = [holding.description for holding in holdings.values()]
    joined = {
        what: list(dict.fromkeys(item for each in everywhere for item in getattr(each, what)))
        for what in ("groups", "notes")
    }
    return mine.model_copy(update=joined)


def _check_fit(data: Description, origin: ModelInfo, name: str) -> None:
    if not data.target.matches(origin.data.target):
        raise FedwardError(
            f'the model predicts {origin.data.classes}, but "{name}" has the classes {data.classes}'
        )
    lacking = [c for c, kind in origin.data.columns.items() if data.columns.get(c) != kind]
    if lacking:
        raise FedwardError(f'"{name}" lacks columns that the model needs: {", ".join(lacking)}')
    shape = origin.data.details.get("shape")
    if shape != data.details.get("shape"):
        raise FedwardError(
            f'the model takes images of {shape} (height, width, channels), but "{name}" has '
            f"{data.details.get('shape')}. Load it with the same `size` and `channels`."
        )


def _groups(spec: RunSpec, data: Description) -> list[str]:
    both = ["sex+age_band"] if {"sex", "age_band"} <= set(data.groups) else []
    mitigated = [each for each in (spec.mitigation.reweigh, spec.mitigation.thresholds) if each]
    groups = [*([*data.groups, *both] if spec.groups is None else spec.groups), *mitigated]
    for attribute in (part for group in groups for part in group.split("+")):
        if attribute not in data.groups:
            raise FedwardError(unknown("group attribute", attribute, data.groups))
    return list(dict.fromkeys(groups))
