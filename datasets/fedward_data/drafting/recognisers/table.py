"""A table, or a folder with one for each site."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.spec.base import MAX_HOSPITALS
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.table import TableSource
from fedward_data.drafting import (
    Draft,
    DraftRequest,
    Recogniser,
    Setting,
    as_dataset,
    hospitals_for,
)
from fedward_data.sources.table import features, files, patients
from fedward_data.sources.table.cells import Categories, among, categories, numbers, with_gaps
from fedward_data.sources.table.cohort import TableCohort, interpret, labelled
from fedward_data.sources.table.features import Feature, MixedColumnError, gives_away, strength
from fedward_data.sources.table.files import FILE_COLUMN
from fedward_data.sources.table.labels import classes, obvious_positive
from fedward_data.sources.table.patients import MAX_NUMBERED_GROUPS, usual_groups
from fedward_data.sources.table.sheet import Column, Sheet, matches, quoted, words

PATIENTS_PER_HOSPITAL = 10
MOST_HOSPITALS = 20
SUSPICIOUS = 0.97
"""The AUROC of a single column."""


def _fits(path: Path) -> bool:
    return path.is_file() or bool(_tables(path))


def _draft(request: DraftRequest) -> Draft:
    tables = {"": request.path} if request.path.is_file() else _tables(request.path)
    if len(tables) > MAX_HOSPITALS:
        raise FedwardError(f"{request.path} has {len(tables):,} tables. Name one of them.")
    first = next(iter(tables.values()))
    sheet = files.read_sheet(first, request.label)
    source = [Setting("kind", "table"), _path(request, tables)]
    if files.headless(sheet) and not sheet.find(request.label or ""):
        names = [f"c{number}" for number in range(1, len(sheet.columns) + 1)]
        sheet = files.read_sheet(first, names=names)
        source.append(Setting("columns", names, "The file has no header. Rename them at will."))
    label = label_setting(sheet, request.label)
    source.append(label)

    def spec(dataset: list[Setting]) -> tuple[DatasetSpec, TableSource]:
        located = Setting("path", tables if len(tables) > 1 else first)
        whole = as_dataset([*source, located], dataset)
        assert isinstance(whole.source, TableSource)
        return whole, whole.source

    _, options = spec([])
    sheet = files.read_source(options) if len(tables) > 1 else files.marked(sheet, options)
    sheet = labelled(sheet, label.value)
    outcomes = categories(sheet.column(label.value, "--label"))
    positive = positive_setting(outcomes, request.positive)
    source.append(positive)
    wanted = positive.value if positive.in_force else []
    labels = classes(label.value, outcomes, wanted).of_value[outcomes.codes]
    of_source, of_dataset = column_settings(sheet, label.value, labels, by_site=len(tables) > 1)
    source += of_source

    # Read as a load would, so that no file is written that would then be refused.
    dataset, options = spec(of_dataset)
    cohort = interpret(files.marked(sheet, options), dataset, options)
    found = (
        f"A table of {len(labels):,} labelled rows of {len(cohort.keys):,} patients, with "
        f"{len(cohort.features):,} features."
    )
    suspects = [f.name for f in cohort.features if (strength(f, labels) or 0) >= SUSPICIOUS]
    if suspects:
        found += (
            f" Alone, {quoted(suspects)} all but predicts the label: if that is only known "
            "afterwards, list it under `ignore`."
        )
    return Draft(found, source, _hospitals(cohort), of_dataset)


def _tables(folder: Path) -> dict[str, Path]:
    """By site."""
    found = {}
    for file in sorted(folder.glob("[!.~]*")):
        plain = files.unpacked_name(file)
        if file.is_file() and plain.suffix.lower() in files.TABLE_SUFFIXES:
            if plain.stem in found:
                raise FedwardError(f'{folder} has "{plain.stem}" in two formats. Name one file.')
            found[plain.stem] = file
    return found


def _path(request: DraftRequest, tables: dict[str, Path]) -> Setting:
    written = {site: request.written(file) for site, file in tables.items()}
    if len(tables) == 1:
        return Setting("path", written.popitem()[1])
    return Setting("path", written, "Each file is a hospital.")


def _hospitals(cohort: TableCohort) -> Setting | None:
    training = np.ones(len(cohort.labels), np.bool_) if cohort.tests is None else ~cohort.tests
    if cohort.site is None:
        return hospitals_for(len(np.unique(cohort.patients[training])), PATIENTS_PER_HOSPITAL)
    pairs = np.unique([cohort.site.codes[training], cohort.patients[training]], axis=1)
    large = int((np.bincount(pairs[0]) >= PATIENTS_PER_HOSPITAL).sum())
    if large == len(np.unique(cohort.site.codes)) <= MOST_HOSPITALS:
        return None
    count = max(1, min(large, MOST_HOSPITALS))
    return Setting("hospitals", count, "Sites are merged, since they are many or some are small.")


LABELS = {"label", "target", "outcome", "class", "y"}
DEATHS = {"died", "death", "dead", "mortality", "deceased", "expire", "expired"}
SITES = {"site", "hospital", "centre", "center", "clinic", "institution", "facility"}
BESIDE_SITE = {"id", "name", "code", "no", "number", "study"}
SPLITS = {"split", "set", "subset", "partition", "fold", "dataset", "cohort"}
GROUPS = {"race", "ethnicity", "insurance"}
MOST_MARKERS = 5
MOST_CODES = 50


def label_setting(sheet: Sheet, asked: str | None) -> Setting:
    """The `label` setting: the column that was asked for, or the one whose name suggests it."""
    if asked:
        return Setting("label", sheet.column(asked, "--label").name)
    binary = [each.name for each in sheet.columns if _distinct(with_gaps(each)) == 2]
    named = [each.name for each in sheet.columns if "".join(words(each.name)) in LABELS]
    likely = named or [name for name in binary if DEATHS & set(words(name))]
    if len(likely) != 1:
        others = likely or binary or [each.name for each in sheet.columns]
        raise FedwardError(f"say which column to predict with --label, such as {quoted(others)}.")
    return Setting("label", likely[0], "The column to predict, chosen by its name.")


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


def column_settings(
    sheet: Sheet, label: str, labels: Integers, by_site: bool
) -> tuple[list[Setting], list[Setting]]:
    """The settings of the source, and those of the data set, that the other columns call for."""
    free = [column for column in sheet.columns if column.name not in (label, FILE_COLUMN)]
    site = None if by_site else next(filter(_names_sites, free), None)
    free = [column for column in free if column is not site]
    patient = _patient(free)
    split = next((column for column in free if _marks_tests(column)), None)
    free = [column for column in free if column is not patient and column is not split]

    ignore, categorical = defaultdict(list), []
    missing: dict[str, list[str]] = {}
    if split and patient and _straddles(split, patient):
        ignore["it puts some patients on both sides"].append(split.name)
        split = None
    usable = []
    for column in free:
        feature, declared, markers = _feature(sheet, column)
        if isinstance(feature, str):
            ignore[feature].append(column.name)
        elif gives_away(feature, labels):
            ignore["alone it gives the label away"].append(column.name)
        else:
            usable.append(with_gaps(column, markers))
            if declared:
                categorical.append(column.name)
            if markers:
                missing[column.name] = markers
    social = [
        c for c in usable if GROUPS & set(words(c.name)) and _distinct(c) <= MAX_NUMBERED_GROUPS
    ]
    groups = [column.name for column in (*usual_groups(usable), *social)]

    source = [_of_patient(patient)]
    if groups:
        source.append(Setting("groups", groups, "Results are also reported for these groups."))
    if ignore:
        why = " ".join(f"{quoted(names)}: {reason}." for reason, names in ignore.items())
        source.append(Setting("ignore", [n for names in ignore.values() for n in names], why))
    else:
        why = "List here whatever is only known after the outcome."
        source.append(Setting("ignore", [], why, in_force=False))
    if categorical:
        source.append(Setting("categorical", categorical, "Codes, and no quantities."))
    if missing:
        source.append(Setting("missing", missing, "Text among numbers, taken as no value."))
    return source, _of_dataset(split, site)


def _feature(sheet: Sheet, column: Column) -> tuple[Feature | str, bool, list[str]]:
    """The feature or why there is none, whether it must be declared categorical, and markers."""
    why = features.unfit(column)
    if why == features.AN_ID and _is_code(column):
        return features.as_categorical(column), True, []
    if why:
        return why, False, []
    try:
        feature, declared = features.inferred(sheet, column), False
    except MixedColumnError:
        strays = column.values.filter(numbers(column).strays)
        if len(strays) <= MOST_MARKERS and not matches(strays, r"\d").any():
            markers = sorted(strays.to_pylist())
            return features.inferred(sheet, with_gaps(column, markers)), False, markers
        feature, declared = features.as_categorical(column), True
        if features.is_free_text(feature):
            return "it mixes numbers and text", False, []
    return features.FREE_TEXT if features.is_free_text(feature) else feature, declared, []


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


def _of_dataset(split: Column | None, site: Column | None) -> list[Setting]:
    settings = [Setting("split", {"kind": "patients", "test": 0.25}, "Drawn at random.")]
    if split:
        value = {"kind": "column", "column": split.name, "test": ["test"]}
        settings = [Setting("split", value, "The table marks its own test set.")]
    if site:
        value = {"kind": "column", "column": site.name}
        settings.append(Setting("partition", value, "Each of its values is a hospital."))
    return settings


def _names_sites(column: Column) -> bool:
    parts = set(words(column.name)) - BESIDE_SITE
    joined = {part.removesuffix("id") for part in parts}
    return len(joined) == 1 and joined <= SITES and 2 <= _distinct(column) <= len(column.codes) / 5


def _marks_tests(column: Column) -> bool:
    named_so = bool(SPLITS & set(words(column.name)))
    return named_so and {"train", "test"} <= set(categories(column).names)


def _straddles(split: Column, patient: Column) -> bool:
    tests = among(split.values, ["test"])[split.codes]
    _, patient_of_row = patients.patient_keys(patient)
    return bool((np.intersect1d(patient_of_row[tests], patient_of_row[~tests]) >= 0).any())


def _distinct(column: Column) -> int:
    return len(categories(column).names)


RECOGNISER = Recogniser("a table", _fits, _draft, rank=1, takes_label=True)
