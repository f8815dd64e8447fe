"""The Python client of a running federation. The command line uses it too."""

import os
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote

import httpx
from dotenv import dotenv_values
from pydantic import BaseModel, ValidationError
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from fedward.api import ErrorBody, Page
from fedward.api.hospitals import Dataset, Hospital
from fedward.api.runs import ACTIVE, Round, Run, Status, StoredModel, round_rows
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.spec.run import MAX_ROUNDS, Checkpoint, RunSpec
from fedward.stats.metrics import HEADLINE
from fedward.system.service import one_line

if TYPE_CHECKING:
    from pandas import DataFrame

Body = TypeVar("Body", bound=BaseModel)

RECONNECT_SECONDS = 60


class UnreachableError(FedwardError):
    """Control or its database does not answer."""


def default_home() -> Path:
    """The folder of an embedded federation: FEDWARD_HOME, or ./.fedward."""
    return Path(os.environ.get("FEDWARD_HOME") or ".fedward").expanduser()


def progress_bar(unit: str, console: Console) -> Progress:
    """It shows only where it can be redrawn, and leaves nothing behind."""
    columns = TextColumn(unit), MofNCompleteColumn(), BarColumn(), TimeElapsedColumn()
    live = console.is_terminal or console.is_jupyter
    return Progress(*columns, console=console, transient=True, disable=not live)


class Client:
    """The REST API at `url`, called with `token`. A refusal raises `FedwardError`."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {token}"}
        # No proxy from the environment: it would see the token.
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    @classmethod
    def find(cls, home: Path | None = None) -> Self:
        """By FEDWARD_URL and FEDWARD_TOKEN, else by `.env` in `home`, here, or the default home."""
        files = [home / ".env"] if home else [Path(".env"), default_home() / ".env"]
        places: list[Mapping[str, str | None]] = [os.environ, *map(dotenv_values, files)]
        for values in places:
            url = values.get("FEDWARD_URL")
            if url:
                token = os.environ.get("FEDWARD_TOKEN") or values.get("FEDWARD_TOKEN")
                if not token:
                    raise FedwardError("FEDWARD_URL is set, but FEDWARD_TOKEN is not")
                return cls(url, token)
        raise FedwardError(
            "no federation was found. Start one with `make up` or `fedward up`, or set "
            "FEDWARD_URL and FEDWARD_TOKEN."
        )

    def hospitals(self, reference: bool = False) -> list[Hospital]:
        """The members, online or not. With `reference`, also the site of pooled copies."""
        return self.list_of(Hospital, "/v1/hospitals", reference=reference)

    def datasets(self) -> list[Dataset]:
        """Every loaded data set, by name."""
        return self.list_of(Dataset, "/v1/datasets")

    def dataset(self, name: str) -> Dataset:
        """A loaded data set, with its counts at each hospital."""
        return self.fetch(Dataset, "GET", f"/v1/datasets/{quote(name, safe='')}")

    def start(self, dataset: str, spec: RunSpec | None = None, **settings: Any) -> Run:
        """Start a run. Keywords are the keys of an experiment file's `run` block."""
        given = spec.model_dump(mode="json", exclude_unset=True) if spec else {}
        return self.fetch(Run, "POST", "/v1/runs", json=given | settings | {"dataset": dataset})

    def runs(self, status: Status | None = None) -> list[Run]:
        """Every run, or those with a status, the newest first."""
        return self.list_of(Run, "/v1/runs", **({"status": status} if status else {}))

    def run(self, id: int) -> Run:
        """A run as it stands now."""
        return self.fetch(Run, "GET", f"/v1/runs/{id}")

    def rounds(self, id: int) -> list[Round]:
        """A run's completed rounds, in order."""
        return self.list_of(Round, f"/v1/runs/{id}/rounds")

    def frame(self, id: int) -> "DataFrame":
        """A run's rounds, with a row for each round and scope, as in the CSV export."""
        from pandas import DataFrame

        header, *rows = round_rows(self.run(id), (each.model_dump() for each in self.rounds(id)))
        return DataFrame(rows, columns=list(map(str, header)))

    def add_rounds(self, id: int, count: int = 1) -> Run:
        """Extend a run, or resume one that has ended. This does not wait for the rounds."""
        return self.fetch(Run, "POST", f"/v1/runs/{id}/rounds", json={"count": count})

    def cancel(self, id: int) -> Run:
        """Stop a run, and return it. Its stored rounds stay."""
        return self.fetch(Run, "POST", f"/v1/runs/{id}/cancel")

    def delete(self, id: int) -> None:
        """Delete a run that has ended, with its rounds and models."""
        self.request("DELETE", f"/v1/runs/{id}")

    def evaluate(self, id: int, dataset: str, **settings: Any) -> Run:
        """Start a run that judges this run's model on a data set."""
        body = settings | {"dataset": dataset}
        return self.fetch(Run, "POST", f"/v1/runs/{id}/evaluations", json=body)

    def download(self, id: int, round: Checkpoint = "last") -> bytes:
        """A model as a safetensors file."""
        return self.request("GET", f"/v1/runs/{id}/model", params={"round": round}).content

    def model(self, id: int, round: Checkpoint = "last") -> Model:
        """A run's model: its tensors as NumPy arrays, and all that is needed to apply them."""
        return Model.from_bytes(self.download(id, round))

    def upload(self, model: bytes) -> StoredModel:
        """Store a model file. A run can name the returned hash in `start_from.model`."""
        return self.fetch(StoredModel, "POST", "/v1/models", content=model)

    def events(self, id: int, after: int = 0) -> Iterator[Run | Round]:
        """Each round as it is stored, and the run when its status changes, until it ends.

        This outlasts a restart of control.
        """
        last_contact = time.monotonic()
        while True:
            try:
                for event in self._stream(id, after):
                    last_contact = time.monotonic()
                    if event is None:
                        continue
                    yield event
                    if isinstance(event, Round):
                        after = event.round
                    elif event.status not in ACTIVE:
                        return
            except (httpx.TransportError, UnreachableError) as error:
                if time.monotonic() - last_contact > RECONNECT_SECONDS:
                    raise self._unreachable(error) from None
            time.sleep(0.2)

    def follow(self, run: Run, console: Console | None = None) -> tuple[Run, list[Round]]:
        """Show the rounds that `run` has yet to complete, with a progress bar.

        Returns the run as it ended, and those rounds.
        """
        console = console or Console()
        say = partial(console.print, soft_wrap=True, markup=False, highlight=False, emoji=False)
        say(f"Run {run.id}: {run.spec.model.name} on {run.dataset}")
        rounds = []
        with progress_bar("round", console) as progress:
            bar = progress.add_task("", total=run.rounds, completed=run.completed_rounds)
            for event in self.events(run.id, after=run.completed_rounds):
                if isinstance(event, Round):
                    rounds.append(event)
                    say(_headline(event))
                    progress.update(bar, completed=event.round)
                else:
                    run = event
                    if run.status == "waiting":
                        say(one_line(run.reason or ""))
        return run, rounds

    def wait(self, id: int) -> Run:
        """The run, once it has ended in any way."""
        *_, run = self.events(id, after=MAX_ROUNDS)
        assert isinstance(run, Run)
        return run

    def list_of(self, item: type[Body], path: str, **params: Any) -> list[Body]:
        """Every page of a list."""
        items: list[Body] = []
        while True:
            page = self.fetch(Page[item], "GET", path, params=params | {"offset": len(items)})  # type: ignore[valid-type]
            items += page.items
            if len(items) >= page.total or not page.items:
                return items

    def fetch(self, body: type[Body], method: str, path: str, **arguments: Any) -> Body:
        """As `request`, with the response parsed as `body`."""
        return body.model_validate_json(self.request(method, path, **arguments).content)

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """The successful response to any call. `arguments` are those of httpx."""
        try:
            return _checked(self.http.request(method, path, **arguments))
        except httpx.TransportError as error:
            raise self._unreachable(error) from None

    def _stream(self, id: int, after: int) -> Iterator[Run | Round | None]:
        """`None` is any other sign of life."""
        with self.http.stream("GET", f"/v1/runs/{id}/events", params={"after": after}) as response:
            kind: type[Run | Round] = Run
            for line in _checked(response).iter_lines():
                field, _, value = line.partition(": ")
                if field == "event":
                    kind = Round if value == "round" else Run
                yield kind.model_validate_json(value) if field == "data" else None

    def _unreachable(self, error: Exception) -> UnreachableError:
        return UnreachableError(
            f"the federation at {self.url} does not answer ({error}). Start it with `make up` or "
            "`fedward up`."
        )


def _checked(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    try:
        message = ErrorBody.model_validate_json(response.read()).error.message
    except ValidationError:
        message = f"{response.url} answered {response.status_code}. Is that Fedward's address?"
    unavailable = response.status_code == httpx.codes.SERVICE_UNAVAILABLE
    raise UnreachableError(message) if unavailable else FedwardError(message)


def _headline(record: Round) -> str:
    words = [f"round {record.round:>3}"]
    for metric in HEADLINE:
        value = record.metrics.get(metric.name)
        words.append(f"{metric.label} {'–' if value is None else f'{value:.3f}'}")
    return "  ".join([*words, f"{record.seconds:.2f} s"])
