"""Control's settings, from the environment."""

from typing import Annotated

from pydantic import Field

from fedward.system.service import ServiceSettings

Token = Annotated[str, Field(min_length=16)]


class Settings(ServiceSettings):
    """Control's database, its address, and the tokens that write, read and serve the aggregator."""

    database_url: str
    host: str = "127.0.0.1"
    port: int = 8000
    token: Token
    read_token: Token | None = None
    internal_token: Token
