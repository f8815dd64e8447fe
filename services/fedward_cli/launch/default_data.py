"""Giving a Docker stack the generated data sets, unless it still holds them."""

from pydantic import BaseModel

from fedward.client import Client
from fedward.system.files import write_whole
from fedward_cli.launch import Deadline
from fedward_cli.launch.home import Home


class Loaded(BaseModel):
    """What the last load left, in terms that are quick to compare with the running sites."""

    image: str
    names: list[str]
    shards: dict[str, list[str]]


def ensure_loaded(home: Home, client: Client, image: str) -> None:
    """Return once the sites are online with the data sets that `image` generates for them."""
    record = home.cache / "defaults.json"
    try:
        last = Loaded.model_validate_json(record.read_bytes())
    except (FileNotFoundError, ValueError):
        last = None
    deadline = Deadline()
    while last and last.image == image:
        shards, offline = _survey(home, client, last.names)
        if shards != last.shards:
            break
        if not offline:  # until then, control tells what a site held when it was last online
            return
        deadline.pause(f"offline: {', '.join(offline)}. Their logs may say why.")

    from fedward_cli.launch import delivery  # slow to import

    delivery.load_defaults(home, client)
    names = [delivery.read_with_source(file).dataset.name for file in delivery.DEFAULTS]
    shards, _ = _survey(home, client, names)
    write_whole(record, Loaded(image=image, names=names, shards=shards).model_dump_json().encode())


def _survey(home: Home, client: Client, names: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Each local site's shards of those data sets, and the local sites that are offline."""
    sites = [s for s in client.hospitals(reference=True) if (home.inboxes / s.name).is_dir()]
    shards = {
        site.name: sorted(f"{d.sha256} {d.split_id}" for d in site.datasets if d.name in names)
        for site in sites
    }
    return shards, [site.name for site in sites if not site.online]
