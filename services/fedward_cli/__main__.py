"""`python -m fedward_cli` is the `fedward` command."""

from fedward_cli.main import main

main()
