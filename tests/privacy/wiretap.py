"""Preloaded into hospitals, this copies all that they send and receive into `wire/` in their
federation's home. It also makes hospital-2 fail at the stage that a run's name gives."""

import time

from fedward.errors import FedwardError
from fedward.link import flower
from fedward.payload import Payload
from fedward_hospital.node.dispatch import Dispatcher
from fedward_hospital.node.site import Site

answer, advert = Dispatcher.__call__, Site.advert


def copy(site, name, data):
    folder = site.settings.inbox.parents[1] / "wire"
    folder.mkdir(exist_ok=True)
    (folder / f"{time.time_ns()} {site.name} {name}").write_bytes(data)


def tapped_answer(self, request, abandoned):
    task = request.task
    if task == "secure.exchange":
        task = flower.record_from_array(Payload.from_bytes(request.body).arrays["record"])["stage"]
    if request.masked:
        task = f"masked {task}"
    copy(self.site, f"{task} header", request.job.encode())
    copy(self.site, f"{task} request", request.body)
    try:
        if self.site.name == "hospital-2" and f'"name":"fail at {task}"' in request.job:
            raise FedwardError("it was made to fail")
        reply = answer(self, request, abandoned)
    except FedwardError as error:
        copy(self.site, f"{task} error", str(error).encode())
        raise
    copy(self.site, f"{task} reply", reply.body)
    return reply


def tapped_advert(self):
    found = advert(self)
    copy(self, "advert reply", found.model_dump_json().encode())
    return found


Dispatcher.__call__, Site.advert = tapped_answer, tapped_advert
