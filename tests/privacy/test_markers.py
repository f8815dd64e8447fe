"""Values planted in one hospital's own data turn up nowhere else."""

import io
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress

import numpy as np

from fedward.errors import FedwardError
from fedward.models.encoding import order_keys
from fedward.payload import Payload
from fedward.spec.run import RunSpec
from fedward.spec.study import StudySpec
from fedward.study_client import Studies
from tests.privacy.sites import LOGISTIC, NUMBERS, WORDS, wire

OPT_IN = "releases: [weights, counts, statistics, histograms, trees]"
RUNS = [
    {"model": "logistic", "mitigation": {"reweigh": "unit", "thresholds": "unit"}},
    {"model": "mlp", "secure_aggregation": True, "privacy": {"epsilon": 3}},
    {"model": "svc", "groups": ["unit", "sex+unit"], "prepare": {"missing": "knn", "smote": 1}},
    {"model": "boosting"},
    {"model": "forest"},
]


def markers_in(data):
    """As text, or as the bytes of a number: also in arrays, archives and compressed parts."""
    found = {word for word in WORDS.values() if word.encode() in data.lower()}
    for number in NUMBERS:
        value = np.array([number], np.float32)
        forms = [f"{abs(number):.3f}"[:-2].encode(), np.float64(number).tobytes()]
        found |= {number for form in forms if form in data}
        # Four bytes would turn up by chance among masks and weights, if not looked for in place.
        for array in arrays_in(data):
            if array.dtype.kind == "f" and (array == value).any():
                found.add(number)
            if array.dtype == np.uint32 and np.isin(order_keys(value), array).any():
                found.add(number)
    return found.union(*map(markers_in, parts_of(data)))


def arrays_in(data):
    with suppress(FedwardError):
        return list(Payload.from_bytes(data).arrays.values())
    return []


def parts_of(data):
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return [archive.read(name) for name in archive.namelist()]
    with suppress(zlib.error):
        return [zlib.decompress(data)]
    return [array.tobytes() for array in arrays_in(data) if array.dtype == np.uint8]


def cells_of(database):
    with closing(sqlite3.connect(database)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (name,) in names:
            rows = connection.execute(f'SELECT * FROM "{name}"').fetchall()
            cells = [cell for row in rows for cell in row]
            yield name, repr([cell for cell in cells if not isinstance(cell, bytes)]).encode()
            yield from ((name, cell) for cell in cells if isinstance(cell, bytes))


def test_the_search_finds_markers_where_they_are(tapped):
    shard = cells_of(tapped.embedded.home.database("hospital-1"))
    assert set().union(*(markers_in(data) for _, data in shard)) == {*WORDS.values(), *NUMBERS}
    packed = zlib.compress(Payload({}, {"cuts": np.float32(NUMBERS)}).to_bytes())
    wrapped = Payload({}, {"part": np.frombuffer(packed, np.uint8)}).to_bytes()
    assert markers_in(wrapped) == set(NUMBERS)


def test_no_marker_leaves_its_hospital(tapped, set_policy):
    for number in range(1, 5):
        set_policy(f"hospital-{number}", OPT_IN)
    home, pages = tapped.embedded.home, ["/v1/hospitals", "/v1/datasets", "/v1/ledger"]
    for settings in RUNS:
        run, _ = tapped.train("own", rounds=1, **settings)
        parts = ("", "/rounds", "/model", "/assessment")
        pages += [f"/v1/runs/{run.id}{part}" for part in parts]
    studies = Studies(tapped.client)
    study = studies.start("own", RunSpec(**LOGISTIC), StudySpec(arms=["federated"]))
    assert studies.wait(study.id).status == "completed"
    pages += [f"/v1/studies/{study.id}{part}" for part in ("", "/report.zip")]

    places = [
        *((file.name, file.read_bytes()) for file in wire(tapped)),
        ("log", (home.root / "services.log").read_bytes()),
        *cells_of(home.database("control")),
        *cells_of(home.database("hospital-2")),
        *((page, tapped.http.get(page).raise_for_status().content) for page in pages),
    ]
    assert len(wire(tapped, "*hospital-1 * reply")) > 50
    assert {name: found for name, data in places if (found := markers_in(data))} == {}
