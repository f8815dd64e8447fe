"""`make bench`: every benchmark of speed, one after another. Run it on a quiet machine.

Those that read the public data need FEDWARD_DATA_DIR, and the last one needs Docker.
"""

import subprocess
import sys

from benchmarks.meter import metered

SPEED = [
    "round_overhead",
    "commands",
    "ecg_speed",
    "sharing",
    "boosting",
    "svc",
    "ledger",
    "loading",
    "mimic_load",
    "table_loading",
    "noticing",
    "dashboard",
    "scale",
    "containers",
]

failed = []
for name in sys.argv[1:] or SPEED:
    print(f"\n== {name}", flush=True)
    with metered() as reading:
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    print(f"(in all {reading})")
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
