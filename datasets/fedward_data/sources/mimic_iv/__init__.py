"""The `mimic-iv` source. `cohort` chooses the stays, and `concepts` names what is read of them."""
