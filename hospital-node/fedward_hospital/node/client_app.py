"""The hospital as a Flower ClientApp."""

from collections.abc import Callable
from threading import Event

from flwr.app import Context, Error, Message
from flwr.clientapp import ClientApp

from fedward.errors import FedwardError
from fedward.link.envelope import Request
from fedward.link.flower import ErrorCode
from fedward_hospital.node.dispatch import Dispatcher
from fedward_hospital.node.site import Site


def client_app(site: Site, abandoned: Callable[[], Event] = Event) -> ClientApp:
    """`abandoned` gives the event that is set once the current message needs no reply."""
    app = ClientApp()
    dispatch = Dispatcher(site)

    def answer(message: Message, context: Context) -> Message:
        try:
            return dispatch(Request.of(message), abandoned()).to(message)
        except FedwardError as error:
            return Message(
                Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, str(error)), reply_to=message
            )

    for register in (app.train, app.evaluate, app.query):
        register()(answer)
    return app
