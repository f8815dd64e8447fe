"""The bodies of the REST API. Here are those that every resource shares."""

from typing import Generic, TypeVar

from pydantic import BaseModel

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    """Part of a list: up to `limit` items from `offset` on, of `total` in all."""

    items: list[Item]
    total: int
    limit: int
    offset: int


class Problem(BaseModel):
    """What went wrong, as a code for programs and a message for people."""

    code: str
    message: str
    """The cause, and where there is one, the fix."""


class ErrorBody(BaseModel):
    """The body of every response with an error status."""

    error: Problem
