"""What all specs share: unknown keys are errors, and errors read as sentences."""

from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fedward.errors import FedwardError, unknown

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"
MAX_HOSPITALS = 256

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
"""The name of a data set or hospital. It is safe in a path, a URL and a certificate."""
Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
"""One line of a user's own text."""
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Spec(BaseModel):
    """A frozen block of settings that refuses unknown keys, and takes its words in any case."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_and_words(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        strange = [str(key) for key in data if key not in cls.model_fields]
        if strange and cls.model_config["extra"] == "forbid":
            raise ValueError(" ".join(unknown("key", key, cls.model_fields) for key in strange[:5]))
        words = _words_by_key(cls)
        return data | {key: _as_word(data[key], words[key]) for key in words.keys() & data.keys()}


@lru_cache(maxsize=256)
def _words_by_key(spec: type[Spec]) -> dict[str, set[str]]:
    """The fixed words among which each key chooses, such as `adam` and `sgd`."""

    def words(kind: Any) -> set[str]:
        return {kind} if isinstance(kind, str) else set().union(*map(words, get_args(kind)))

    found = {key: words(field.annotation) for key, field in spec.model_fields.items()}
    return {key: each for key, each in found.items() if each}


def _as_word(value: Any, words: Container[str]) -> Any:
    def one(item: Any) -> Any:
        return item.lower() if isinstance(item, str) and item.lower() in words else item

    return [one(item) for item in value] if isinstance(value, list) else one(value)


S = TypeVar("S", bound=BaseModel)


def variant(what: str, data: Any, variants: Iterable[type[S]]) -> S:
    """Validate `data` as the variant that its `kind` names. A bare word is taken as the kind."""
    by_kind = {each.model_fields["kind"].default: each for each in variants}
    if isinstance(data, BaseModel):
        data = data.model_dump(exclude_unset=True) | {"kind": vars(data)["kind"]}
    if isinstance(data, str):
        data = {"kind": data}
    if not isinstance(data, dict) or not isinstance(data.get("kind"), str):
        raise ValueError(f"a {what} needs a `kind`, one of: {', '.join(by_kind)}")
    chosen = _as_word(data["kind"], by_kind)
    if chosen not in by_kind:
        raise ValueError(unknown(what, chosen, by_kind))
    return by_kind[chosen].model_validate(data)


def explain(problems: Iterable[Mapping[str, Any]], within: str = "") -> str:
    """Pydantic's errors, each as `where: what`."""
    lines = []
    for problem in problems:
        parts = within, *problem["loc"]
        where = ".".join(str(part) for part in parts if part not in ("", "body"))
        what = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            what = "this key is required"
        elif problem.get("ctx", {}).get("pattern") == NAME_PATTERN:
            what = 'a name has up to 63 letters, digits, "-", "_" and ".", a letter or digit first'
        lines.append(f"{where}: {what}" if where else what)
    return "\n".join(lines[:20])


def validated(spec: type[S], data: Any, within: str = "") -> S:
    """`data` as a `spec`, or a `FedwardError` whose places begin with `within`."""
    try:
        return spec.model_validate(data)
    except ValidationError as error:
        raise FedwardError(explain(error.errors(), within)) from None
