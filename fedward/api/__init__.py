"""The bodies of the REST API. Here are those that every resource shares."""

from typing import Generic, TypeVar

from pydantic import BaseModel

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


class Problem(BaseModel):
    code: str
    message: str
    """The cause, and where there is one, the fix."""


class ErrorBody(BaseModel):
    error: Problem
