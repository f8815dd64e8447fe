"""Body temperature. The two scales do not overlap, so 98.9 in the Celsius item is 37.2 °C."""

from fedward.arrays import Floats
from fedward_data.sources.mimic_iv.concepts import Item, WrongUnit


def _celsius(degrees: Floats) -> Floats:
    return (degrees - 32) / 1.8


def _fahrenheit(degrees: Floats) -> Floats:
    return degrees * 1.8 + 32


TYPED_IN_CELSIUS = WrongUnit(20, 45, "°F", "°C", _fahrenheit)
TYPED_IN_FAHRENHEIT = WrongUnit(68, 113, "°C", "°F", _celsius)

ITEMS = [
    Item(
        "chartevents", 223761, "Temperature Fahrenheit", "temperature", _celsius, TYPED_IN_CELSIUS
    ),
    Item(
        "chartevents", 223762, "Temperature Celsius", "temperature", wrong_unit=TYPED_IN_FAHRENHEIT
    ),
]
