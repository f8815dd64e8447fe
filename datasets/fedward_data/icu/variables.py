"""What is observed during a stay. Every source converts to these names and units.

A range is wide enough for the sickest patient. It only rules out what no one can have, such as a
pressure of 0 from a closed arterial line, or a pH typed without its decimal point.
"""

from dataclasses import dataclass
from typing import Literal

Cadence = Literal["hourly", "daily", "once", "flag"]


@dataclass(frozen=True)
class Variable:
    """A measurement's unit, and the range in which it is plausible."""

    unit: str
    low: float
    high: float
    cadence: Cadence = "daily"
    """About how often it is measured, which decides the statistics that are worth taking."""


VARIABLES = {
    # At the bedside
    "heart_rate": Variable("/min", 10, 300, "hourly"),
    "systolic": Variable("mmHg", 20, 350, "hourly"),
    "diastolic": Variable("mmHg", 5, 250, "hourly"),
    "mean_pressure": Variable("mmHg", 10, 250, "hourly"),
    "cuff_systolic": Variable("mmHg", 20, 350, "hourly"),
    "cuff_diastolic": Variable("mmHg", 5, 250, "hourly"),
    "cuff_mean_pressure": Variable("mmHg", 10, 250, "hourly"),
    "respiratory_rate": Variable("/min", 1, 100, "hourly"),
    "temperature": Variable("°C", 20, 45, "hourly"),
    "spo2": Variable("%", 20, 100, "hourly"),
    "fio2": Variable("fraction", 0.2, 1, "hourly"),
    "ventilated": Variable("yes", 1, 1, "flag"),
    "urine": Variable("mL", 0, 5000, "hourly"),
    "weight": Variable("kg", 20, 400),
    "height": Variable("cm", 100, 250, "once"),
    # Glasgow Coma Scale
    "gcs": Variable("points", 3, 15, "hourly"),
    "gcs_eye": Variable("points", 1, 4),
    "gcs_verbal": Variable("points", 1, 5),
    "gcs_motor": Variable("points", 1, 6),
    # Blood gas
    "ph": Variable("pH", 6.3, 8),
    "pao2": Variable("mmHg", 10, 800),
    "paco2": Variable("mmHg", 5, 250),
    "sao2": Variable("%", 20, 100),
    "lactate": Variable("mmol/L", 0.1, 40),
    # Chemistry
    "sodium": Variable("mmol/L", 90, 200),
    "potassium": Variable("mmol/L", 1, 12),
    "chloride": Variable("mmol/L", 50, 170),
    "bicarbonate": Variable("mmol/L", 2, 70),
    "anion_gap": Variable("mmol/L", -10, 70),
    "calcium": Variable("mg/dL", 2, 25),
    "magnesium": Variable("mg/dL", 0.2, 15),
    "phosphate": Variable("mg/dL", 0.1, 30),
    "glucose": Variable("mg/dL", 5, 3000),
    "bun": Variable("mg/dL", 1, 300),
    "creatinine": Variable("mg/dL", 0.1, 40),
    "albumin": Variable("g/dL", 0.5, 7),
    "cholesterol": Variable("mg/dL", 10, 2000, "once"),
    # Liver, pancreas and heart
    "bilirubin": Variable("mg/dL", 0, 90),
    "alt": Variable("IU/L", 1, 40_000),
    "ast": Variable("IU/L", 1, 50_000),
    "alp": Variable("IU/L", 1, 10_000),
    "ldh": Variable("IU/L", 10, 60_000),
    "lipase": Variable("IU/L", 1, 100_000),
    "amylase": Variable("IU/L", 1, 50_000),
    "troponin_i": Variable("ng/mL", 0, 600),
    "troponin_t": Variable("ng/mL", 0, 100),
    # Blood count and clotting
    "hematocrit": Variable("%", 4, 80),
    "hemoglobin": Variable("g/dL", 1, 27),
    "rdw": Variable("%", 8, 45),
    "wbc": Variable("K/µL", 0, 1000),
    "platelets": Variable("K/µL", 1, 3000),
    "inr": Variable("ratio", 0.5, 30),
    "ptt": Variable("s", 10, 200),
}
