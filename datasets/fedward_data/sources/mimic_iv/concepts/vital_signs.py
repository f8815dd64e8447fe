"""Pulse, blood pressure, breathing and oxygen saturation."""

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("chartevents", 220045, "Heart Rate", "heart_rate"),
    Item("chartevents", 220050, "Arterial Blood Pressure systolic", "systolic"),
    Item("chartevents", 220051, "Arterial Blood Pressure diastolic", "diastolic"),
    Item("chartevents", 220052, "Arterial Blood Pressure mean", "mean_pressure"),
    Item("chartevents", 225309, "ART BP Systolic", "systolic"),
    Item("chartevents", 225310, "ART BP Diastolic", "diastolic"),
    Item("chartevents", 225312, "ART BP Mean", "mean_pressure"),
    Item("chartevents", 220179, "Non Invasive Blood Pressure systolic", "cuff_systolic"),
    Item("chartevents", 220180, "Non Invasive Blood Pressure diastolic", "cuff_diastolic"),
    Item("chartevents", 220181, "Non Invasive Blood Pressure mean", "cuff_mean_pressure"),
    Item("chartevents", 220210, "Respiratory Rate", "respiratory_rate"),
    Item("chartevents", 224690, "Respiratory Rate (Total)", "respiratory_rate"),
    Item("chartevents", 220277, "O2 saturation pulseoxymetry", "spo2"),
]
