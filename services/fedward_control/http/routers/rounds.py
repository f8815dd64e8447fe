"""A run's rounds: as the JSON in which they are stored, as events, and as columns."""

from collections.abc import AsyncIterator
from functools import cache, partial
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from pydantic_core import SchemaValidator, core_schema, from_json

from fedward.api import Page
from fedward.api.runs import ACTIVE, Round, Run
from fedward.api.tabulation import round_rows
from fedward.stats.metrics import Charted
from fedward.system.spreadsheets import to_csv
from fedward_control.context import CSV, Context, Control, Id, Paging, happens
from fedward_control.errors import NotFoundError
from fedward_control.runs.store import stream_records

router = APIRouter(prefix="/v1/runs/{id}", tags=["rounds"])

KEEPALIVE_SECONDS = 10
EVENTS_A_READ = 200

Column = list[float | None]


@router.get("/rounds", response_model=Page[Round])
def list_rounds(id: Id, control: Context, window: Paging) -> Response:
    run, records = _read(control, id, window.offset, window.limit)
    return window.of_stored(records, run.completed_rounds)


@router.get("/rounds/{n}", response_model=Round)
def get_round(id: Id, n: Id, control: Context) -> Response:
    run, records = _read(control, id, n - 1, 1)
    if not records:
        raise NotFoundError(f"run {id} has no round {n}; it has completed {run.completed_rounds}")
    return Response(records[0], media_type="application/json")


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def follow_run(
    id: Id,
    control: Context,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0,
) -> StreamingResponse:
    """Server-sent events until the run ends: a `round` for each round past `after`, and a `run`
    at first and whenever its status changes."""
    _read(control, id, 0, 0)
    events = _events(control, id, max(after, last_event_id))
    return StreamingResponse(events, media_type="text/event-stream")


async def _events(control: Control, id: int, sent: int) -> AsyncIterator[str]:
    shown = None
    while True:
        change = control.changes.next()
        run, records = await run_in_threadpool(_read, control, id, sent, EVENTS_A_READ)
        yield "".join(
            f"event: round\nid: {n}\ndata: {record}\n\n"
            for n, record in enumerate(records, sent + 1)
        )
        sent += len(records)
        if sent < run.completed_rounds:
            continue
        state = run.status, run.reason, run.rounds
        if state != shown:
            shown = state
            yield f"event: run\ndata: {run.model_dump_json()}\n\n"
        if run.status not in ACTIVE:
            return
        await happens(change, within=KEEPALIVE_SECONDS)
        yield ": alive\n\n"


def _read(control: Control, id: int, after: int, limit: int) -> tuple[Run, list[str]]:
    with control.engine.connect() as connection:
        run, records = stream_records(connection, id, after, limit)
        return run, list(records)


class Series(BaseModel):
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
