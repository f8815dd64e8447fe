"""The kinds of data that `fedward init` knows. A module here names its `RECOGNISER`."""
