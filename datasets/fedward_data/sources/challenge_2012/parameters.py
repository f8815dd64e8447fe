"""The challenge's names. Its units are those of `fedward_data.icu.variables`."""

DESCRIPTORS = ("RecordID", "Age", "Gender", "ICUType")

SEXES = {0: "F", 1: "M"}
ICU_TYPES = {1: "coronary care", 2: "cardiac surgery", 3: "medical", 4: "surgical"}

VARIABLE_OF = {
    "HR": "heart_rate",
    "SysABP": "systolic",
    "DiasABP": "diastolic",
    "MAP": "mean_pressure",
    "NISysABP": "cuff_systolic",
    "NIDiasABP": "cuff_diastolic",
    "NIMAP": "cuff_mean_pressure",
    "RespRate": "respiratory_rate",
    "Temp": "temperature",
    "FiO2": "fio2",
    "MechVent": "ventilated",
    "Urine": "urine",
    "Weight": "weight",
    "Height": "height",
    "GCS": "gcs",
    "pH": "ph",
    "PaO2": "pao2",
    "PaCO2": "paco2",
    "SaO2": "sao2",
    "Lactate": "lactate",
    "Na": "sodium",
    "K": "potassium",
    "HCO3": "bicarbonate",
    "Mg": "magnesium",
    "Glucose": "glucose",
    "BUN": "bun",
    "Creatinine": "creatinine",
    "Albumin": "albumin",
    "Cholesterol": "cholesterol",
    "Bilirubin": "bilirubin",
    "ALT": "alt",
    "AST": "ast",
    "ALP": "alp",
    "TroponinI": "troponin_i",
    "TroponinT": "troponin_t",
    "HCT": "hematocrit",
    "WBC": "wbc",
    "Platelets": "platelets",
}
