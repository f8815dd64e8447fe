"""From files to a model's inputs: sources, splits, shards and features. It needs no torch."""

import os

# The order of a threaded sum changes its last bits, and features must not depend on the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
