"""Markers of harm to the liver, the pancreas and the heart."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("labevents", 50885, "Bilirubin, Total", "bilirubin"),
    Item("labevents", 50861, "Alanine Aminotransferase (ALT)", "alt"),
    Item("labevents", 50878, "Asparate Aminotransferase (AST)", "ast"),
    Item("labevents", 50863, "Alkaline Phosphatase", "alp"),
    Item("labevents", 50954, "Lactate Dehydrogenase (LD)", "ldh"),
    Item("labevents", 50956, "Lipase", "lipase"),
    Item("labevents", 50867, "Amylase", "amylase"),
    Item("labevents", 51003, "Troponin T", "troponin_t"),
]
