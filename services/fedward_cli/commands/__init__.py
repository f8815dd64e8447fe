"""Commands. Each module has a typer `app`, and imports what is slow only when a command runs.

`lazy` does that for the modules that most commands use.
"""
