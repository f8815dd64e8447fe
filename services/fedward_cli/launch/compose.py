"""The part of the Compose project that depends on the number of hospitals."""

from collections.abc import Sequence
from typing import Any

import yaml

from fedward.link import Runtime

HOME = "/fedward/home"
PLUGINS = "/fedward/plugins"
HEADER = "# `make up` writes this file, and replaces any edit.\n"


def override(sites: Sequence[str], *, publish: str, runtime: Runtime, gpu: bool) -> str:
    """The text of docker-compose.override.yml. Each site has three volumes of its own."""
    services: dict[str, dict[str, Any]] = {site: _site(site, gpu) for site in sites}
    services["certificates"] = {
        "volumes": [f"{site}-identity:{HOME}/identities/{site}" for site in sites]
    }
    services["loader"] = {"volumes": [f"{site}-inbox:{HOME}/inbox/{site}" for site in sites]}
    for name in (*sites, "control", "aggregator", "loader", "site-loader", "client"):
        service = services.setdefault(name, {"volumes": []})
        service["volumes"].append(f"./plugins:{PLUGINS}:ro")
        service.setdefault("environment", {})["FEDWARD_PLUGINS"] = PLUGINS
    aggregator = services["aggregator"]
    if publish:
        aggregator["ports"] = [f"{publish}:9092"]
    if runtime == "superlink":
        aggregator["command"] = ["python", "-m", "fedward_aggregator.superlink"]
        aggregator["environment"] |= {
            "FEDWARD_TLS": "/fedward/identity/tls",
            "FEDWARD_FLOWER_HOME": "/fedward/tmp/flower",
        }
    volumes = {f"{site}-{use}": None for site in sites for use in ("db", "identity", "inbox")}
    return HEADER + yaml.safe_dump({"services": services, "volumes": volumes}, sort_keys=False)


def _site(name: str, gpu: bool) -> dict[str, Any]:
    template = "hospital-gpu" if gpu else "hospital-cpu"
    return {
        "extends": {"file": "docker/templates.yml", "service": template},
        "environment": {"FEDWARD_SHARES_MACHINE": "true"},
        "networks": ["hospitals"],
        "volumes": [
            f"{name}-db:/fedward/postgres",
            f"{name}-identity:/fedward/identity:ro",
            f"{name}-inbox:/fedward/inbox",
            f"./policies/{name}:/fedward/policy:ro",
        ],
    }
