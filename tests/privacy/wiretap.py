"""Copies all that hospitals send and receive into `wire/` in their federation's home. It also
makes hospital-2 fail at the stage that a run's name gives."""

import time

from flwr.app import Error, Message

from fedward.link import flower
from fedward.link.envelope import ReplyEnvelope, RequestEnvelope
from fedward.protocol.messages import Job, decode
from fedward.protocol.tasks import MASK


def tap(site, app):
    folder = site.settings.inbox.parents[1] / "wire"
    folder.mkdir(exist_ok=True)

    def copy(name, data):
        (folder / f"{time.time_ns()} {site.name} {name}").write_bytes(data)

    def answer(message, context):
        request = RequestEnvelope.of(message)
        task = f"masked {request.task}" if request.masked else request.task
        if task == MASK.name:
            task = flower.record_from_array(decode(MASK.request, request.body).record)["stage"]
        copy(f"{task} header", request.job.encode())
        copy(f"{task} request", request.body)
        if (
            site.name == "hospital-2"
            and Job.model_validate_json(request.job).spec.name == f"fail at {task}"
        ):
            code = flower.ErrorCode.CLIENT_APP_RAISED_EXCEPTION
            return Message(Error(code, "it was made to fail"), reply_to=message)
        reply = app(message, context)
        if reply.has_error():
            copy(f"{task} error", reply.error.reason.encode())
        else:
            copy(f"{task} reply", ReplyEnvelope.of(reply).body)
        return reply

    copy("advert reply", site.advert().model_dump_json().encode())
    return answer
