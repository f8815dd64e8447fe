"""Body temperature. The two scales do not overlap, so 98.9 in the Celsius item is 37.2 °C."""

from fedward_data.icu.statistics import Floats
from fedward_data.sources.mimic_iv.concepts import Item, Slip


def celsius(degrees: Floats) -> Floats:
    return (degrees - 32) / 1.8


def fahrenheit(degrees: Floats) -> Floats:
    return degrees * 1.8 + 32


TYPED_IN_CELSIUS = Slip("20 to 45 in °F, read as °C", lambda v: (v >= 20) & (v <= 45), fahrenheit)
TYPED_IN_FAHRENHEIT = Slip("68 to 113 in °C, read as °F", lambda v: (v >= 68) & (v <= 113), celsius)

ITEMS = [
    Item("chartevents", 223761, "Temperature Fahrenheit", "temperature", celsius, TYPED_IN_CELSIUS),
    Item("chartevents", 223762, "Temperature Celsius", "temperature", slip=TYPED_IN_FAHRENHEIT),
]
