"""A table, or a folder with one for each site.

What a load would stop to ask about its columns is settled here, always on the safe side.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.spec.base import MAX_HOSPITALS
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.table import TableSource
from fedward_data import drafting
from fedward_data.drafting import Draft, DraftRequest, Recogniser, Setting
from fedward_data.sources.table import features, files, patients
from fedward_data.sources.table.cells import Categories, among, categories, numbers, with_gaps
from fedward_data.sources.table.cohort import TableCohort, interpret, labelled
from fedward_data.sources.table.labels import classes, obvious_positive
from fedward_data.sources.table.sheet import Column, Sheet, matches, quoted, words

LABELS = {"label", "target", "outcome", "class", "y"}
DEATHS = {"died", "death", "dead", "mortality", "deceased", "expire", "expired"}
SITES = {"site", "hospital", "centre", "center", "clinic", "institution", "facility"}
BESIDE_SITE = {"id", "name", "code", "no", "number", "study"}
SPLITS = {"split", "set", "subset", "partition", "fold", "dataset", "cohort"}
GROUPS = {"race", "ethnicity", "insurance"}
MOST_MARKERS = 5
MOST_CODES = 50
PATIENTS_PER_HOSPITAL = 10
MOST_HOSPITALS = 20
SUSPICIOUS = 0.97
"""The AUROC of a single column."""


def _fits(path: Path) -> bool:
    return bool(_tables(path))


def _draft(request: DraftRequest) -> Draft:
    tables = _tables(request.path)
    if len(tables) > MAX_HOSPITALS:
        raise FedwardError(f"{request.path} has {len(tables):,} tables. Name one of them.")
    by_site, first = len(tables) > 1, next(iter(tables.values()))
    path = Setting("path", request.written(first))
    if by_site:
        written = {site: request.written(file) for site, file in tables.items()}
        path = Setting("path", written, "Each file is a hospital.")
    source = [Setting("kind", "table"), path]
    sheet = files.read_sheet(first, request.label)
    if files.headless(sheet) and not sheet.find(request.label or ""):
        names = [f"c{number}" for number in range(1, len(sheet.columns) + 1)]
        sheet = files.read_sheet(first, names=names)
        source.append(Setting("columns", names, "The file has no header. Rename them at will."))
    label = label_setting(sheet, request.label)
    source.append(label)

    def spec(dataset: list[Setting]) -> tuple[DatasetSpec, TableSource]:
        located = Setting("path", tables if by_site else first)
        whole = drafting.as_dataset([*source, located], dataset)
        assert isinstance(whole.source, TableSource)
        return whole, whole.source

    _, options = spec([])
    sheet = files.read_source(options) if by_site else files.marked(sheet, options)
    sheet = labelled(sheet, label.value)
    outcomes = categories(sheet.column(label.value, "--label"))
    positive = positive_setting(outcomes, request.positive)
    wanted = positive.value if positive.in_force else []
    labels = classes(label.value, outcomes, wanted).of_value[outcomes.codes]
    of_source, of_dataset = _column_settings(sheet, label.value, labels, by_site)
    source += [positive, *of_source]

    # Read as a load would, so that no file is written that would then be refused.
    dataset, options = spec(of_dataset)
    cohort = interpret(files.marked(sheet, options), dataset, options)
    labels = cohort.labels  # without the rows that the split leaves out
    found = (
        f"A table of {len(labels):,} labelled rows of {len(cohort.keys):,} patients, with "
        f"{len(cohort.features):,} features."
    )
    strengths = {each.name: features.strength(each, labels) or 0 for each in cohort.features}
    suspects = [name for name, auroc in strengths.items() if auroc >= SUSPICIOUS]
    if suspects:
        found += (
            f" Alone, {quoted(suspects)} all but predicts the label: if that is only known "
            "afterwards, list it under `ignore`."
        )
    return Draft(found, source, _hospitals(cohort), of_dataset)


def _tables(path: Path) -> dict[str, Path]:
    """The file itself, or a folder's tables by site."""
    if path.is_file():
        return {"": path}
    found = {}
    for file in sorted(path.glob("[!.~]*")):
        plain = files.unpacked_name(file)
        if file.is_file() and plain.suffix.lower() in files.TABLE_SUFFIXES:
            if plain.stem in found:
                raise FedwardError(f'{path} has "{plain.stem}" in two formats. Name one file.')
            found[plain.stem] = file
    return found


def _hospitals(cohort: TableCohort) -> Setting | None:
    training = slice(None) if cohort.tests is None else ~cohort.tests
    trained_on = cohort.patient_of_row[training]
    if cohort.site is None:
        return drafting.hospitals_for(len(np.unique(trained_on)), PATIENTS_PER_HOSPITAL)
    site_of_patient, _ = np.unique([cohort.site.codes[training], trained_on], axis=1)
    large = int((np.bincount(site_of_patient) >= PATIENTS_PER_HOSPITAL).sum())
    if large == len(np.unique(cohort.site.codes)) <= MOST_HOSPITALS:
        return None
    count = max(1, min(large, MOST_HOSPITALS))
    return Setting("hospitals", count, "Sites are merged, since they are many or some are small.")


def label_setting(sheet: Sheet, asked: str | None) -> Setting:
    """The `label` setting: the column that was asked for, or the one whose name suggests it."""
    if asked:
        return Setting("label", sheet.column(asked, "--label").name)
    binary = [each for each in sheet.columns if _distinct(with_gaps(each)) == 2]
    named = [each for each in sheet.columns if "".join(words(each.name)) in LABELS]
    likely = named or [each for each in binary if each.name_has(DEATHS)]
    if len(likely) != 1:
        others = quoted(each.name for each in likely or binary or sheet.columns)
        raise FedwardError(f"say which column to predict with --label, such as {others}.")
    return Setting("label", likely[0].name, "The column to predict, chosen by its name.")


def positive_setting(outcomes: Categories, asked: list[str]) -> Setting:
    """The `positive` setting: the values that were asked for, or else a guess."""
    meaning = "Recall, precision and F1 are of finding this."
    wanted = asked or obvious_positive(outcomes.names)
    if wanted:
        return Setting("positive", wanted, meaning)
    rarest = [outcomes.spellings[int(outcomes.counts.argmin())]]
    if len(outcomes.names) == 2:
        return Setting("positive", rarest, f"The rarer of the two values. {meaning}")
    why = "Each value is a class. To find some among all others instead:"
    return Setting("positive", rarest, why, in_force=False)


def _column_settings(
    sheet: Sheet, label: str, labels: Integers, by_site: bool
) -> tuple[list[Setting], list[Setting]]:
    """The settings of the source, and those of the data set, that the other columns call for."""
    free = [column for column in sheet.columns if column.name not in (label, files.FILE_COLUMN)]
    site = None if by_site else next(filter(_names_sites, free), None)
    free = [column for column in free if column is not site]
    patient = _patient(free)
    split = next(filter(_marks_tests, free), None)
    free = [column for column in free if column is not patient and column is not split]
    ignore = defaultdict(list)
    if split and patient and _straddles(split, patient):
        ignore["it puts some patients on both sides"].append(split.name)
        split = None
    dataset = [Setting("split", {"kind": "patients", "test": 0.25}, "Drawn at random.")]
    if split:
        value = {"kind": "column", "column": split.name, "test": ["test"]}
        dataset = [Setting("split", value, "The table marks its own test set.")]
    if site:
        value = {"kind": "column", "column": site.name}
        dataset.append(Setting("partition", value, "Each of its values is a hospital."))
    return [_of_patient(patient), *_of_features(sheet, free, labels, ignore)], dataset


def _of_features(
    sheet: Sheet, free: list[Column], labels: Integers, ignore: defaultdict[str, list[str]]
) -> Iterator[Setting]:
    """The settings for the columns that have no role. `ignore` holds names by reason."""
    usable, categorical, missing = [], [], {}
    for column in free:
        feature, declared, markers = _feature(sheet, column)
        if isinstance(feature, str):
            ignore[feature].append(column.name)
        elif features.gives_away(feature, labels):
            ignore["alone it gives the label away"].append(column.name)
        else:
            usable.append(with_gaps(column, markers))
            if declared:
                categorical.append(column.name)
            if markers:
                missing[column.name] = markers
    social = [each for each in usable if each.name_has(GROUPS)]
    social = [each for each in social if _distinct(each) <= patients.MAX_NUMBERED_GROUPS]
    groups = [column.name for column in (*patients.usual_groups(usable), *social)]
    if groups:
        yield Setting("groups", groups, "Results are also reported for these groups.")
    if ignore:
        why = " ".join(f"{quoted(names)}: {reason}." for reason, names in ignore.items())
        yield Setting("ignore", [name for names in ignore.values() for name in names], why)
    else:
        why = "List here whatever is only known after the outcome."
        yield Setting("ignore", [], why, in_force=False)
    if categorical:
        yield Setting("categorical", categorical, "Codes, and no quantities.")
    if missing:
        yield Setting("missing", missing, "Text among numbers, taken as no value.")


def _feature(sheet: Sheet, column: Column) -> tuple[features.Feature | str, bool, list[str]]:
    """The feature or why there is none, whether it must be declared categorical, and markers."""
    why = features.unfit(column)
    if why == features.AN_ID and _is_code(column):
        return features.as_categorical(column), True, []
    if why:
        return why, False, []
    try:
        feature = features.inferred(sheet, column)
    except features.MixedColumnError:
        strays = column.values.filter(numbers(column).strays)
        if len(strays) <= MOST_MARKERS and not matches(strays, r"\d").any():
            markers = sorted(strays.to_pylist())
            return features.inferred(sheet, with_gaps(column, markers)), False, markers
        feature = features.as_categorical(column)
        return ("it mixes numbers and text" if feature.is_free_text else feature), True, []
    return (features.FREE_TEXT if feature.is_free_text else feature), False, []


def _patient(columns: list[Column]) -> Column | None:
    """To keep too many rows together costs little, and too few flatters the model."""
    ids = [column for column in columns if patients.is_id(column)]
    named = [column for column in ids if patients.names_people(column.name)]
    shared = [column for column in ids if patients.repeats(column) and not _is_code(column)]
    return min(named, key=_distinct, default=None) or max(shared, key=_distinct, default=None)


def _is_code(column: Column) -> bool:
    """An id of a few kinds of something, such as admission_type_id."""
    kind = set(words(column.name)) - patients.SUFFIXES - patients.THINGS
    few = _distinct(column) <= min(MOST_CODES, len(column.codes) / patients.FEWEST)
    of_things = patients.names_id(column.name) and not patients.names_people(column.name)
    return few and bool(kind) and of_things


def _of_patient(column: Column | None) -> Setting:
    if column is None:
        why = "Each row counts as a patient. If a patient can have several, name their id:"
        return Setting("patient", "COLUMN", why, in_force=False)
    why = "No patient is both trained and tested on."
    if not patients.names_people(column.name):
        why = f"A guess: it is an id whose values repeat. {why}"
    return Setting("patient", column.name, why)


def _names_sites(column: Column) -> bool:
    parts = set(words(column.name)) - BESIDE_SITE
    joined = {part.removesuffix("id") for part in parts}
    return len(joined) == 1 and joined <= SITES and 2 <= _distinct(column) <= len(column.codes) / 5


def _marks_tests(column: Column) -> bool:
    return column.name_has(SPLITS) and {"train", "test"} <= set(categories(column).names)


def _straddles(split: Column, patient: Column) -> bool:
    tests = among(split.values, ["test"])[split.codes]
    _, patient_of_row = patients.patient_keys(patient)
    return bool((np.intersect1d(patient_of_row[tests], patient_of_row[~tests]) >= 0).any())


def _distinct(column: Column) -> int:
    return len(categories(column).names)


RECOGNISER = Recogniser("a table", _fits, _draft, rank=1, takes_label=True)
