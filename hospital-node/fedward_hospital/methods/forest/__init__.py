"""A hospital's side of the forest: growing its own trees, and judging the others'."""
