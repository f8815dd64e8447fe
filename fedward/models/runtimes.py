"""What carries the Flower app's messages: Fedward's own link, or Flower's SuperLink."""

from typing import TYPE_CHECKING, Literal

from fedward.errors import FedwardError

if TYPE_CHECKING:
    from fedward.models.cards import Card

Runtime = Literal["warm", "superlink"]


def check_runtime(card: "Card", runtime: Runtime) -> None:
    if runtime == "superlink" and card.method == "boosting":
        raise FedwardError(
            f'model "{card.name}" needs an exchange for each level of each tree, hundreds for a '
            "boosted model, and on the superlink runtime each takes seconds. Use the warm "
            "runtime, or choose a model such as logistic, mlp or forest."
        )
