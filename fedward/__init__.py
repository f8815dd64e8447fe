"""Fedward's Python API. The packages below it hold what every service shares."""

import os
from typing import Any

from fedward.system.discovery import resolve

__version__ = "0.1.0"

# Flower reads these when it is imported. Without them it calls out to the network.
os.environ.update(
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1",
)
# gRPC's C core would otherwise log every refused handshake and lost connection.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

# Each is imported on first use: the command starts without them, and the last two lie in packages
# above this one.
_PUBLIC = {
    "Client": "fedward.client",
    "FedwardError": "fedward.errors",
    "Model": "fedward.models.model",
    "Studies": "fedward.study_client",
    "load_network": "fedward_hospital.methods.neural.network",
    "named_features": "fedward_data.ecg.features",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'fedward' has no attribute {name!r}")
    return resolve(f"{_PUBLIC[name]}:{name}")
