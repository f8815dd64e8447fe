"""Options of the `challenge-2012` source: the sets of the PhysioNet/CinC Challenge 2012."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from fedward.spec.sources import PathSource


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


SetName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]{1,20}$", to_lower=True)]
Sets = Annotated[list[SetName], BeforeValidator(_listed), Field(max_length=26)]


class Challenge2012Source(PathSource):
    """The folder of the Challenge's sets, and which of them train and test."""

    reader = "fedward_data.sources.challenge_2012.reader:read"
    holds = "stays"

    kind: Literal["challenge-2012"] = "challenge-2012"
    train: Sets = ["a"]
    test: Sets = ["b"]
    """With none, a quarter of the stays is drawn for testing."""

    @model_validator(mode="after")
    def _each_set_once(self) -> Self:
        sets = [*self.train, *self.test]
        if not sets:
            raise ValueError("name at least one set, as in `train: [a]`")
        twice = [name for name in sets if sets.count(name) > 1]
        if twice:
            raise ValueError(
                f"set {twice[0]} is named twice in `train` and `test` (by default [a] and [b]). "
                "Name it once; `test: []` draws the test stays from the training sets"
            )
        return self


SOURCE = Challenge2012Source
