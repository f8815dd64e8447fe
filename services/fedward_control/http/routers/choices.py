"""What a form can offer."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from fedward.dataset import Kind
from fedward.models.cards import cards
from fedward.models.strategies import strategies

router = APIRouter(prefix="/v1", tags=["choices"])


class ModelChoice(BaseModel):
    """A model, with the defaults of its options."""

    name: str
    summary: str
    kinds: list[Kind]
    default_for: list[Kind]
    averaged: bool
    """Only such a model takes a strategy."""
    rounds: int
    options: dict[str, Any]


class Choices(BaseModel):
    """What a run can be started with."""

    models: list[ModelChoice]
    strategies: dict[str, dict[str, Any]]
    """Each with its options."""
    can_write: bool
    """Whether this request's token may start and change things."""


@router.get("/choices")
def list_choices(request: Request) -> Choices:
    """The models and strategies, each with its options and their defaults."""
    models = [
        ModelChoice(
            name=card.name,
            summary=card.summary,
            kinds=list(card.input.by_kind),
            default_for=list(card.default_for),
            averaged=card.method.averages,
            rounds=card.rounds,
            options=card.options().model_dump(mode="json"),
        )
        for card in cards().values()
    ]
    options = {name: each().model_dump(mode="json") for name, each in strategies().items()}
    return Choices(models=models, strategies=options, can_write=request.state.can_write)
