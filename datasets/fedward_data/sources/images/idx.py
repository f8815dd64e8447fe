"""The idx files of MNIST and its kin. Each image is a patient of its own.

They can be coloured by class, and assigned to clients of given sizes and colour shares, as in do
Carmo, Traina & Traina.
"""

import gzip
import json
import re
import struct
import zlib
from itertools import count, repeat
from math import prod
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.sources.images import Clients, Colour, ImagesSource
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import Cell, LoadReport
from fedward_db.shard import tables

Bytes = NDArray[np.uint8]
Files = dict[tuple[str, str], Path]

NAME = re.compile(r"(train|t10k|test)-(images|labels)[-.]idx\d-ubyte(\.gz)?$", re.IGNORECASE)
UNSIGNED_BYTES = b"\0\0\x08"
MAX_BYTES = 2**31
CLIENT, COLOUR = "client", "colour"

UNASSIGNED = -1
SHARE_TOLERANCE = 0.01
"""Published shares are rounded, and so do not quite add up to the images there are."""
FITTING_STEPS = 1000
EPSILON = 1e-9
"""No cell of a table starts at 0, where scaling would leave it."""


def idx_files(files: list[Path]) -> Files:
    """By split and content. A file that was also unpacked counts once."""
    found: Files = {}
    for file in files:
        name = NAME.search(file.name)
        if name:
            key = "train" if name[1].lower() == "train" else "test", name[2].lower()
            other = found.setdefault(key, file)
            if other.name.removesuffix(".gz") != file.name.removesuffix(".gz"):
                raise FedwardError(f"{other} and {file} are two sets. Give each its own folder.")
    return found


def _read_array(path: Path, dimensions: int) -> Bytes:
    """The array in an idx file, which must have this many dimensions."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            if stream.read(4) != UNSIGNED_BYTES + bytes([dimensions]):
                raise FedwardError(f"{path} is no idx file of bytes in {dimensions} dimensions.")
            shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
            if not 0 < prod(shape) <= MAX_BYTES:
                raise FedwardError(f"{path} has {prod(shape):,} values, not 1 to {MAX_BYTES:,}.")
            return np.frombuffer(stream.read(prod(shape) + 1), np.uint8).reshape(shape)
    except (EOFError, ValueError, gzip.BadGzipFile, struct.error, zlib.error):
        raise FedwardError(f"{path} is cut short or damaged. Download it again.") from None


def read_idx(
    files: Files, source: ImagesSource, shard: ShardWriter, report: LoadReport
) -> Description:
    """Write the images, coloured and assigned to clients if the source asks, and describe them."""
    (train, train_labels), (test, test_labels) = _pair(files, "train"), _pair(files, "test")
    if train.shape[1:] != test.shape[1:]:
        raise FedwardError("the training and the test images of the idx files differ in size.")
    values, labels = np.unique(np.concatenate([train_labels, test_labels]), return_inverse=True)
    classes = [str(value) for value in values]
    colours = sorted(source.colours)
    listed = {name: at for at, colour in enumerate(colours) for name in source.colours[colour]}
    if colours and set(listed) != set(classes):
        raise FedwardError(f"colours: list each of the classes {', '.join(classes)}, and no other.")
    colour_of = np.array([listed.get(name, 0) for name in classes])
    training = np.arange(len(labels)) < len(train)
    client_of = np.zeros_like(labels)
    clients = source.clients
    if clients:
        rng = np.random.default_rng(clients.seed)
        client_of[training] = _assign_training(labels[training], colour_of, colours, clients, rng)
        client_of[~training] = _assign_tests(labels[~training], len(clients.sizes), rng)
    assigned = np.flatnonzero(client_of != UNASSIGNED).tolist()
    image_colours = colour_of[labels]
    channel_of = [get_args(Colour).index(colour) for colour in colours]

    def patient(row: int) -> tuple[str, str]:
        key = f"train-{row}" if row < len(train) else f"test-{row - len(train)}"
        attributes = {COLOUR: colours[image_colours[row]]} if colours else {}
        return key, json.dumps(attributes | ({CLIENT: str(client_of[row])} if clients else {}))

    def pixels(row: int) -> bytes:
        grey = train[row] if row < len(train) else test[row - len(train)]
        if not colours:
            return bytes(grey.tobytes())
        coloured = np.zeros((*grey.shape, 3), np.uint8)
        coloured[..., channel_of[image_colours[row]]] = grey
        return coloured.tobytes()

    shard.rows(tables.patients, ((at, *patient(row)) for at, row in enumerate(assigned)))
    sides = ("train" if row < len(train) else "test" for row in assigned)
    shard.rows(tables.assignments, zip(count(), sides, repeat(0)))
    shard.examples(range(len(assigned)), labels[assigned].tolist())
    shard.rows(tables.images, enumerate(map(pixels, assigned)))

    report.say(f"Read {len(train):,} training and {len(test):,} test images from idx files.")
    if clients:
        report.say(f"{len(labels) - len(assigned):,} images went to no client.")
        _report_clients(report, client_of[training], image_colours[training], colours)
    return Description(
        kind="images",
        classes=classes,
        groups=[COLOUR] if colours else [],
        details={"shape": [*train.shape[1:], 3 if colours else 1]}
        | ({"partition_by": CLIENT} if clients else {}),
        notes=["Each image counts as one patient."],
    )


def _pair(files: Files, split: str) -> tuple[Bytes, Bytes]:
    absent = [part for part in ("images", "labels") if (split, part) not in files]
    if absent:
        raise FedwardError(
            f"{next(iter(files.values())).parent} lacks the idx file of {split} {absent[0]}. "
            "Put all four files there."
        )
    images, labels = _read_array(files[split, "images"], 3), _read_array(files[split, "labels"], 1)
    if len(images) != len(labels):
        raise FedwardError(
            f"{files[split, 'images']} has {len(images):,} images, but {files[split, 'labels']} "
            f"has {len(labels):,} labels."
        )
    return images, labels


def _report_clients(
    report: LoadReport, client_of: Integers, image_colours: Integers, colours: list[Colour]
) -> None:
    rows: list[list[Cell]] = []
    for client in range(client_of.max() + 1):
        own = image_colours[client_of == client]
        shares = [f"{np.mean(own == at):.1%}" for at in range(len(colours))]
        rows.append([client, len(own), *shares])
    report.table("Training images by client", [CLIENT, "images", *colours], rows)


def _assign_training(
    labels: Integers, colour_of: Integers, colours: list[Colour], clients: Clients, rng: Generator
) -> Integers:
    """The client of each image. `colour_of` gives each class an index into `colours`."""
    sizes = np.array(clients.sizes)
    if sizes.sum() > len(labels):
        raise FedwardError(
            f"clients.sizes: they add up to {sizes.sum():,}, but there are only {len(labels):,} "
            "training images."
        )
    drawn = rng.permutation(len(labels))[: sizes.sum()]
    supply = np.bincount(labels[drawn], minlength=len(colour_of))
    by_colour = np.bincount(colour_of, supply, max(len(colours), 1)).astype(np.int64)
    client_of = np.full(len(labels), UNASSIGNED)
    for colour, quotas in enumerate(_quotas(by_colour, colours, clients).T):
        classes = np.flatnonzero((colour_of == colour) & (supply > 0))
        mix = rng.dirichlet(np.full(len(classes), clients.alpha), len(sizes))
        for label, counts in zip(classes, fitted(mix, quotas, supply[classes]).T, strict=True):
            client_of[drawn[labels[drawn] == label]] = np.repeat(np.arange(len(sizes)), counts)
    return client_of


def _assign_tests(labels: Integers, clients: int, rng: Generator) -> Integers:
    """The client of each image. Every client gets equally many images of every class."""
    classes, supply = np.unique(labels, return_counts=True)
    each = supply.min() // clients
    if not each:
        raise FedwardError(
            f"clients: a class has only {supply.min()} test images, too few for {clients} clients."
        )
    client_of = np.full(len(labels), UNASSIGNED)
    for label in classes:
        drawn = rng.permutation(np.flatnonzero(labels == label))[: each * clients]
        client_of[drawn] = np.repeat(np.arange(clients), each)
    return client_of


def fitted(pattern: Floats, rows: Integers, columns: Integers) -> Integers:
    """Whole numbers in the pattern's proportions, as far as these row and column totals allow.

    This is iterative proportional fitting (Deming & Stephan 1940).
    """
    table = pattern + EPSILON
    for _ in range(FITTING_STEPS):
        table *= (rows / np.maximum(table.sum(1), EPSILON))[:, None]
        table *= columns / np.maximum(table.sum(0), EPSILON)
    table *= np.minimum(rows / np.maximum(table.sum(1), EPSILON), 1)[:, None]
    counts = table.astype(np.int64)
    short_rows = np.repeat(np.arange(len(rows)), rows - counts.sum(1))
    short_columns = np.repeat(np.arange(len(columns)), columns - counts.sum(0))
    np.add.at(counts, (short_rows, short_columns), 1)
    return counts


def _quotas(supply: Integers, colours: list[Colour], clients: Clients) -> Integers:
    """Images by client and colour."""
    sizes = np.array(clients.sizes)
    named = [colours.index(each) for each in clients.shares]
    asked = np.array(list(clients.shares.values())).reshape(len(named), len(sizes)).T
    others = np.where(np.isin(np.arange(len(supply)), named), 0, supply)
    shares = np.outer(np.maximum(1 - asked.sum(1), 0), others / max(others.sum(), 1))
    shares[:, named] = asked
    quotas = fitted(shares, sizes, supply)
    for at, wanted in zip(named, asked.T * sizes, strict=True):
        if (np.abs(quotas[:, at] - wanted) > SHARE_TOLERANCE * sizes + len(sizes)).any():
            raise FedwardError(
                f"clients.shares: they ask for {wanted.sum():,.0f} {colours[at]} images, but "
                f"{supply[at]:,} of the {sizes.sum():,} to be dealt are {colours[at]}."
            )
    return quotas
