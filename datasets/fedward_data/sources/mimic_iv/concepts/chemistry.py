"""Blood chemistry, from the laboratory and from the blood gas analyser."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("labevents", 50983, "Sodium", "sodium"),
    Item("labevents", 50824, "Sodium, Whole Blood", "sodium"),
    Item("labevents", 50971, "Potassium", "potassium"),
    Item("labevents", 50822, "Potassium, Whole Blood", "potassium"),
    Item("labevents", 50902, "Chloride", "chloride"),
    Item("labevents", 50806, "Chloride, Whole Blood", "chloride"),
    Item("labevents", 50882, "Bicarbonate", "bicarbonate"),
    Item("labevents", 50868, "Anion Gap", "anion_gap"),
    Item("labevents", 50893, "Calcium, Total", "calcium"),
    Item("labevents", 50960, "Magnesium", "magnesium"),
    Item("labevents", 50970, "Phosphate", "phosphate"),
    Item("labevents", 50931, "Glucose", "glucose"),
    Item("labevents", 50809, "Glucose", "glucose"),
    Item("labevents", 51006, "Urea Nitrogen", "bun"),
    Item("labevents", 50912, "Creatinine", "creatinine"),
    Item("labevents", 50862, "Albumin", "albumin"),
]
