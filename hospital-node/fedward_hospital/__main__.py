"""`python -m fedward_hospital` serves one hospital."""

from fedward.system.service import ServiceSettings, run_service
from fedward_hospital.node.site import SiteSettings
from fedward_hospital.node.uplink import serve


class Settings(ServiceSettings, SiteSettings):
    """Of one hospital, with the address that it dials."""

    aggregator: str


run_service(Settings, lambda settings: serve([settings], settings.aggregator))
