"""What a hospital keeps beside its data: state between rounds, models and the ledger."""
