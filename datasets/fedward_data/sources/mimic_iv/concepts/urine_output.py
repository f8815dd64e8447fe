"""Urine. Bladder irrigation is left out, since most of what comes back is not urine."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("outputevents", 226559, "Foley", "urine"),
    Item("outputevents", 226560, "Void", "urine"),
    Item("outputevents", 226561, "Condom Cath", "urine"),
    Item("outputevents", 226563, "Suprapubic", "urine"),
    Item("outputevents", 226564, "R Nephrostomy", "urine"),
    Item("outputevents", 226565, "L Nephrostomy", "urine"),
    Item("outputevents", 226567, "Straight Cath", "urine"),
    Item("outputevents", 226557, "R Ureteral Stent", "urine"),
    Item("outputevents", 226558, "L Ureteral Stent", "urine"),
    Item("outputevents", 226584, "Ileoconduit", "urine"),
]
