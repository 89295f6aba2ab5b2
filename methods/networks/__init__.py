"""The neural networks. Only this package imports torch, and only to train or to run one."""
