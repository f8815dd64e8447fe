"""Weight and height. The items in pounds and inches repeat these."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("chartevents", 226512, "Admission Weight (Kg)", "weight", dated_at_admission=True),
    Item("chartevents", 224639, "Daily Weight", "weight"),
    Item("chartevents", 226730, "Height (cm)", "height", dated_at_admission=True),
]
