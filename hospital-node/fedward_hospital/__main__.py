"""`python -m fedward_hospital` serves one hospital."""

from fedward.service import ServiceSettings, run_service
from fedward_hospital.site import SiteSettings
from fedward_hospital.worker import serve


class Settings(ServiceSettings, SiteSettings):
    aggregator: str


run_service(Settings, lambda settings: serve([settings], settings.aggregator))
