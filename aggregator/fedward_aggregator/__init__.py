"""The aggregator: strategies and the round loop. It holds no data and no database login."""
