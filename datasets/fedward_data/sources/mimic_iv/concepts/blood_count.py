"""The complete blood count."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("labevents", 51221, "Hematocrit", "hematocrit"),
    Item("labevents", 50810, "Hematocrit, Calculated", "hematocrit"),
    Item("labevents", 51222, "Hemoglobin", "hemoglobin"),
    Item("labevents", 50811, "Hemoglobin", "hemoglobin"),
    Item("labevents", 51277, "RDW", "rdw"),
    Item("labevents", 51301, "White Blood Cells", "wbc"),
    Item("labevents", 51300, "WBC Count", "wbc"),
    Item("labevents", 51265, "Platelet Count", "platelets"),
]
