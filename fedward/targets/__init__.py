"""What a model predicts. Code that depends on the kind of outcome asks `Description.target`."""

from fedward.targets.classes import Classes

Target = Classes
"""Every kind of target. Each is tagged by its `kind`."""
