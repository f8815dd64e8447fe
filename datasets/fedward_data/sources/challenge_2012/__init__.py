"""The `challenge-2012` source: the ICU stays of the PhysioNet/CinC Challenge 2012."""
