"""A hospital: its shard, its features and models, and the Flower ClientApp that serves them."""

import os

# The order of a threaded sum changes its last bits, and hospitals share their machine's cores.
# Torch's threads are set for each run; NumPy's are fixed here, before it is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
