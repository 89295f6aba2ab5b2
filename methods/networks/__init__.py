"""The neural networks. Only this package imports torch, and only to train or to run one."""

import os

# torch's threads spin while they wait for each other. Where another program keeps a core busy,
# the usual long spin makes a training step tens of times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
