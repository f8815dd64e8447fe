"""Commands. Each module has a typer `app`, and imports what is slow only when a command runs."""
