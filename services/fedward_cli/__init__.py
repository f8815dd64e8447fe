"""The `fedward` command, and the launchers of embedded and Docker federations."""
