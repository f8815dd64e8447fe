"""The experiment file, validated once at the boundary."""
