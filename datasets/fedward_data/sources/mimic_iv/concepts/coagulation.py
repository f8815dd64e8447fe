"""Clotting times."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("labevents", 51237, "INR(PT)", "inr"),
    Item("labevents", 51275, "PTT", "ptt"),
]
