"""A Grid whose hospitals are ClientApps in this process. Each answers as it is asked."""

from collections.abc import Iterable, Sequence
from threading import Event
from uuid import uuid4

from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp

from fedward.api.hospitals import Advert
from fedward.link import flower
from fedward.system.cores import Turns
from fedward_aggregator.transport.grid import HospitalGrid, unavailable


class InProcessGrid(HospitalGrid):
    """It has no link that could be slow, so it keeps no deadline and gives no turns."""

    def __init__(self) -> None:
        super().__init__()
        flower.act_as_flower_process()
        self.abandoned = Event()
        """For the ClientApps: it is set once the current exchange needs no more replies."""
        self._apps: dict[str, ClientApp] = {}
        self._replies: dict[str, Message] = {}

    def connect(self, name: str, app: ClientApp, advert: Advert) -> None:
        """Admit a hospital, or renew its advert."""
        self._apps[name] = app
        self.roster.admit(list(self._apps))
        self.roster.connect(name, list(self._apps).index(name) + flower.FIRST_NODE, advert)

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        """Run each message's ClientApp, and return the ids under which the replies wait."""
        apps = {each.node: self._apps[name] for name, each in self.roster.online.items()}
        replies = {}
        for message in messages:
            node = message.metadata.dst_node_id
            context = Context(0, node, {}, RecordDict(), {})
            reply = apps[node](message, context) if node in apps else unavailable(message)
            replies[uuid4().hex] = reply
        self._replies |= replies
        return list(replies)

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        """Each reply, once."""
        return [self._replies.pop(each) for each in message_ids if each in self._replies]

    def exchange(
        self, messages: Sequence[Message], timeout: float | None, turns: Turns[int] | None = None
    ) -> list[Message]:
        """All the replies, however long they take."""
        self.abandoned = Event()
        return self.pull_messages(self.push_messages(messages))

    def interrupt(self) -> None:
        """Tell the hospital that is at work, and those after it, to stop."""
        self.abandoned.set()
