"""A table, or a folder with one for each site."""

from pathlib import Path

import numpy as np

from fedward.errors import FedwardError
from fedward.spec.base import MAX_HOSPITALS
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.table import TableSource
from fedward_data.drafting import columns, draft
from fedward_data.drafting.draft import Draft, DraftRequest, Recogniser, Setting
from fedward_data.sources.table import files
from fedward_data.sources.table.cells import categories
from fedward_data.sources.table.cohort import TableCohort, interpret, labelled
from fedward_data.sources.table.features import strength
from fedward_data.sources.table.labels import classes
from fedward_data.sources.table.sheet import quoted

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
    label = columns.label(sheet, request.label)
    source.append(label)

    def spec(dataset: list[Setting]) -> tuple[DatasetSpec, TableSource]:
        located = Setting("path", tables if len(tables) > 1 else first)
        whole = draft.as_dataset([*source, located], dataset)
        assert isinstance(whole.source, TableSource)
        return whole, whole.source

    _, options = spec([])
    sheet = files.read_source(options) if len(tables) > 1 else files.marked(sheet, options)
    sheet = labelled(sheet, label.value)
    outcomes = categories(sheet.column(label.value, "--label"))
    positive = columns.positive(outcomes, request.positive)
    source.append(positive)
    wanted = positive.value if positive.in_force else []
    labels = classes(label.value, outcomes, wanted).of_value[outcomes.codes]
    of_source, of_dataset = columns.column_settings(
        sheet, label.value, labels, by_site=len(tables) > 1
    )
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
        return draft.hospitals_for(len(np.unique(cohort.patients[training])), PATIENTS_PER_HOSPITAL)
    pairs = np.unique([cohort.site.codes[training], cohort.patients[training]], axis=1)
    large = int((np.bincount(pairs[0]) >= PATIENTS_PER_HOSPITAL).sum())
    if large == len(np.unique(cohort.site.codes)) <= MOST_HOSPITALS:
        return None
    count = max(1, min(large, MOST_HOSPITALS))
    return Setting("hospitals", count, "Sites are merged, since they are many or some are small.")


RECOGNISER = Recogniser("a table", _fits, _draft, rank=1, takes_label=True)
