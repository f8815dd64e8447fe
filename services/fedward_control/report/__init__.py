"""A study's report: one HTML page, and its tables, figures and numbers as files."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader(__name__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    """A template filled with these values, all of which are escaped."""
    return _templates.get_template(template).render(values)
