"""Finding stored models."""

from sqlalchemy import Connection, select

from fedward.spec.run import Checkpoint, Origin
from fedward_control.errors import NotFoundError
from fedward_db.control.tables import checkpoints, models, runs


def round_number(connection: Connection, run: int, which: Checkpoint) -> int:
    """The number of the completed round that `last`, `best` or a number stands for."""
    query = select(runs.c.completed_rounds, runs.c.best_round).filter_by(id=run)
    row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(f"there is no run {run}")
    if not row.completed_rounds:
        raise NotFoundError(f"run {run} has not completed a round yet")
    if which == "best" and row.best_round is None:
        raise NotFoundError(f"run {run} has no best round: no validation patients define its score")
    number: int = {"last": row.completed_rounds, "best": row.best_round}.get(str(which), which)
    if number > row.completed_rounds:
        raise NotFoundError(f"run {run} has no round {number}")
    return number


def read_checkpoint(connection: Connection, run: int, round: int) -> tuple[bytes, bytes]:
    """The model file, and the rest of the aggregator's state."""
    query = select(checkpoints.c.model, checkpoints.c.state).filter_by(run=run, round=round)
    row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(
            f"the model of round {round} is gone: run {run} keeps its best round and its latest "
            "ones (`keep_checkpoints`)"
        )
    return row.model, row.state


def origin_of(connection: Connection, origin: Origin) -> tuple[bytes, bytes]:
    """The model file and the aggregator's state that a run starts from. An upload has no state."""
    if origin.run is not None:
        round = round_number(connection, origin.run, origin.round)
        return read_checkpoint(connection, origin.run, round)
    model = connection.scalar(select(models.c.model).filter_by(sha256=origin.model))
    if model is None:
        raise NotFoundError(
            "start_from.model: no uploaded model has that hash. Send the file to POST /v1/models."
        )
    return model, b""
