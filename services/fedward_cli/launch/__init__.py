"""Starting a federation, finding a running one, and getting data into it."""
