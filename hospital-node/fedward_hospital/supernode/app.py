"""What the SuperNode starts for each message: the hospital's ClientApp."""

from flwr.app import Context, Message

from fedward.link.envelope import ReplyEnvelope
from fedward.link.programs import ADVERT
from fedward_hospital.node.dispatch import client_app
from fedward_hospital.node.site import Site
from fedward_hospital.supernode import Settings

settings = Settings()
app = client_app(Site(settings))


@app.query(ADVERT)
def advert(message: Message, context: Context) -> Message:
    """Reply with what the hospital holds."""
    return ReplyEnvelope(settings.advert_file.read_bytes(), 0.0).to(message)
