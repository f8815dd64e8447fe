"""Classifying the rows of a table, whose cells are read as they were for training."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fedward.arrays import Integers
from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.models.encoding import Encoding
from fedward.models.model import Model
from fedward.system.files import as_text
from fedward.system.service import one_line
from fedward_data.inputs import Extracted
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.features import Feature, as_categorical, as_numeric
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.patients import group, is_age, is_sex
from fedward_data.sources.table.sheet import Column, Sheet, fold, quoted
from fedward_hospital.inference import Columns, PredictionRequest, Result, decisions


def predict(model: Model, request: PredictionRequest) -> Result:
    """A table with each row's prediction, beside its columns that are no features."""
    data = model.info.data
    sheet = read_sheet(request.source, next(iter(data.columns), None))
    lacking = [name for name in data.columns if not sheet.find(name)]
    if lacking:
        raise FedwardError(
            f"{request.source} lacks columns that the model needs: {quoted(lacking)}. It has "
            f"{quoted(column.name for column in sheet.columns)}."
        )
    features = [_feature(sheet, model, name) for name in data.columns]
    values = np.column_stack([np.where(each.present, each.values, np.nan) for each in features])
    texts = {each.name: each.categories for each in features if each.categories is not None}
    rows = Extracted(values, list(data.columns), texts)
    predicted, numbers = decisions(model, rows, _groups(sheet, model))

    results = result_columns(data, predicted, numbers)
    used, taken = set(map(fold, data.columns)), {"row", *results}
    carried = [_carried(column, taken) for column in sheet.columns if fold(column.name) not in used]
    table = pd.concat([pd.Series(sheet.rows, name="row"), *carried, results], axis=1)

    counts = np.bincount(predicted, minlength=data.target.width).tolist()
    by_class = dict(zip(data.classes, counts, strict=True))
    unseen = _unseen(features, Encoding.of(model.info))
    lines = [
        f"Read {len(table):,} rows of {request.source.name}.",
        *sheet.notes,
        *(
            f'In {count:,} rows, "{name}" is a category that the model does not know.'
            for name, count in unseen.items()
        ),
        *(f'"{each.name}" is missing in every row.' for each in features if not each.present.any()),
    ]
    summary = {"rows": len(table), "by_class": by_class, "unknown_categories": unseen}
    return tabulated(table, request.source.name.partition(".")[0], lines, summary)


def tabulated(table: pd.DataFrame, stem: str, lines: list[str], summary: dict[str, Any]) -> Result:
    """A predictions file. The lines gain one with the summary's counts by class."""
    counts = ", ".join(f"{name} {count:,}" for name, count in summary["by_class"].items())
    lines = [one_line(line) for line in (*lines, f"Predicted: {counts}.")]
    text = table.to_csv(index=False, lineterminator="\n")
    return Result(lines, summary, {f"{stem}-predictions.csv": text.encode()})


def result_columns(data: Description, predicted: Integers, numbers: Columns) -> pd.DataFrame:
    """The columns of a predictions file that come from the model's `decisions`."""
    classes = np.array([as_text(name) for name in data.classes], object)
    results = pd.DataFrame({"predicted": classes[predicted], **numbers})
    return results if data.target.has_positive else results.drop(columns=["flagged", "score"])


def _feature(sheet: Sheet, model: Model, name: str) -> Feature:
    data = model.info.data
    column = with_gaps(sheet.column(name, "model"), data.missing.get(name, []))
    if data.columns[name] == "categorical":
        return replace(as_categorical(column), name=name)
    return replace(as_numeric(sheet, column, fix="Mend those cells, or empty them."), name=name)


def _carried(column: Column, taken: set[str]) -> "pd.Series[str]":
    """A column that is no feature, such as an id, by which a user finds the row again."""
    values = np.array([as_text(value) for value in column.values.to_pylist()], object)
    name = as_text(column.name)
    return pd.Series(values[column.codes], name=f"{name} (given)" if name in taken else name)


def _unseen(features: list[Feature], encoding: Encoding) -> dict[str, int]:
    found = {}
    for feature in features:
        if feature.categories and feature.name in encoding.categories:
            strange = ~np.isin(feature.categories, encoding.categories[feature.name])
            found[feature.name] = int(strange[feature.values[feature.present].astype(int)].sum())
    return {name: rows for name, rows in found.items() if rows}


def _groups(sheet: Sheet, model: Model) -> dict[str, list[str]]:
    """Each row's group, where the model's threshold depends on it."""
    fitted, found = model.info.group_thresholds, {}
    if fitted is None:
        return {}
    spelling = {
        part.lower(): part for name in fitted.by_group for part in (name, *name.split(", "))
    }
    for attribute in fitted.attribute.split("+"):
        fits = {"sex": is_sex, "age_band": is_age}.get(attribute, lambda _: False)
        column = sheet.find(attribute) or next((c for c in sheet.columns if fits(c.name)), None)
        if column is None:
            raise FedwardError(
                f'the model has a threshold for each "{attribute}", but the table no such column.'
            )
        column = with_gaps(column, model.info.data.missing.get(column.name, []))
        groups = group(column, column.name)
        names = [spelling.get(value.lower(), value) for value in groups.values]
        found[attribute] = [names[code] for code in groups.codes]
    return found
