"""Blood gases. Arterial and venous samples share these items, and are not told apart."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("labevents", 50820, "pH", "ph"),
    Item("labevents", 50821, "pO2", "pao2"),
    Item("labevents", 50818, "pCO2", "paco2"),
    Item("labevents", 50813, "Lactate", "lactate"),
]
