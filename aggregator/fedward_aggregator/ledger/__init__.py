"""The aggregator's entries in the ledger, and its copies at the hospitals."""
