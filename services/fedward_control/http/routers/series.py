"""A run's rounds as columns: for charts, and for spreadsheets."""

from functools import cache, partial
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel
from pydantic_core import SchemaValidator, core_schema, from_json

from fedward.api.runs import round_rows
from fedward.stats.metrics import Charted
from fedward.system.files import to_csv
from fedward_control.context import CSV, Context, Id
from fedward_control.runs.store import stream_records

router = APIRouter(prefix="/v1/runs/{id}", tags=["rounds"])

Column = list[float | None]


class Series(BaseModel):
    """A run's metrics as columns, with a value for each round."""

    round: list[int] = []
    test: dict[str, Column] = {}
    validation: dict[str, Column] = {}
    by_hospital: dict[str, Column] = {}
    """Of the one metric that was asked for."""


@router.get("/series")
def get_series(
    id: Id,
    control: Context,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    by_hospital: Charted | None = None,
) -> Series:
    """The main metrics of the rounds past `after`, to four decimals."""
    with control.engine.connect() as connection:
        run, records = stream_records(connection, id, after)
        series = Series(
            test={name: [] for name in get_args(Charted)},
            validation={name: [] for name in get_args(Charted)},
            by_hospital={name: [] for name in run.evaluate_at if by_hospital},
        )
        for record in map(_charted_part(by_hospital).validate_json, records):
            series.round.append(record["round"])
            for name in series.test:
                series.test[name].append(_short(record["metrics"], name))
                series.validation[name].append(_short(record["validation"], name))
            for name, column in series.by_hospital.items():
                column.append(_short(record["by_hospital"].get(name, {}), by_hospital))
    return series


@router.get("/rounds.csv", response_class=Response, responses=CSV)
def export_rounds(id: Id, control: Context) -> Response:
    """A row for each round and scope: all test patients, validation, each hospital, each group."""
    with control.engine.connect() as connection:
        run, records = stream_records(connection, id)
        text = to_csv(round_rows(run, map(from_json, records)))
    disposition = f'attachment; filename="run-{id}-rounds.csv"'
    return Response(text, media_type="text/csv", headers={"Content-Disposition": disposition})


@cache
def _charted_part(metric: Charted | None) -> SchemaValidator:
    """Reads a record without making objects of the rest, which at 50 hospitals is nearly all."""

    def only(**fields: core_schema.CoreSchema) -> core_schema.CoreSchema:
        optional = partial(core_schema.typed_dict_field, required=False)
        return core_schema.typed_dict_schema({name: optional(fields[name]) for name in fields})

    whole = core_schema.any_schema()
    sites = core_schema.dict_schema(values_schema=only(**{str(metric): whole}))
    return SchemaValidator(only(round=whole, metrics=whole, validation=whole, by_hospital=sites))


def _short(metrics: dict[str, Any], name: str | None) -> float | None:
    value: float | None = metrics.get(str(name))
    return value and round(value, 4)
