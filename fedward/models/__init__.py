"""Models without torch: their cards and files, and what each can be combined with."""
