"""Errors whose text is meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class FedwardError(Exception):
    """A fault that the user can mend. The message names the cause and the fix, and no patient."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A sentence on a name that matches nothing, with the nearest one or else all of them."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    if nearest:
        return f'unknown {what} "{name}". Did you mean "{nearest[0]}"?'
    return f'unknown {what} "{name}". Choose from: {", ".join(choices) or "(there is none)"}.'
