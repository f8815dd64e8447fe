"""What every Fedward service shares: specs, counts, model cards, the link and the client."""

import os

__version__ = "0.1.0"

# Flower reads these when it is imported. Without them it calls out to the network.
os.environ.update(
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1",
)
# gRPC's C core would otherwise log every refused handshake and lost connection.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
