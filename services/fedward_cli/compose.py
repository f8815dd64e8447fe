"""The part of the Compose project that depends on the number of hospitals."""

from collections.abc import Sequence
from typing import Any

import yaml

HOME = "/fedward/home"
PLUGINS = "/fedward/plugins"
HEADER = "# `make up` writes this file, and replaces any edit.\n"


def override(sites: Sequence[str], *, publish: str = "") -> str:
    """The text of docker-compose.override.yml. Each site has three volumes of its own."""
    services: dict[str, dict[str, Any]] = {site: _site(site) for site in sites}
    services["certificates"] = {
        "volumes": [f"{site}-identity:{HOME}/identities/{site}" for site in sites]
    }
    services["loader"] = {"volumes": [f"{site}-inbox:{HOME}/inbox/{site}" for site in sites]}
    for name in (*sites, "control", "aggregator", "loader", "site-loader", "client"):
        service = services.setdefault(name, {"volumes": []})
        service["volumes"].append(f"./plugins:{PLUGINS}:ro")
        service["environment"] = {"FEDWARD_PLUGINS": PLUGINS}
    if publish:
        services.setdefault("aggregator", {})["ports"] = [f"{publish}:9092"]
    volumes = {f"{site}-{use}": None for site in sites for use in ("db", "identity", "inbox")}
    return HEADER + yaml.safe_dump({"services": services, "volumes": volumes}, sort_keys=False)


def _site(name: str) -> dict[str, Any]:
    return {
        "extends": {"file": "docker/templates.yml", "service": "hospital"},
        "networks": ["hospitals"],
        "volumes": [
            f"{name}-db:/fedward/postgres",
            f"{name}-identity:/fedward/identity:ro",
            f"{name}-inbox:/fedward/inbox",
            f"./policies/{name}:/fedward/policy:ro",
        ],
    }
