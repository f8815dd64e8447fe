"""`make bench`: every benchmark of speed, one after another. Run it on a quiet machine.

Those that read the public data need FEDWARD_DATA_DIR.
"""

import subprocess
import sys

SPEED = [
    "round_overhead",
    "commands",
    "stock_flower",
    "plain_fedavg",
    "boosting",
    "svc",
    "ledger",
    "loading",
    "mimic_load",
    "table_loading",
    "noticing",
    "dashboard",
]

failed = []
for name in sys.argv[1:] or SPEED:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
