"""The segmentation methods, as functions of arrays. They read no files and print nothing."""

import os

# ONNX Runtime reads this as it is imported; otherwise it reports usage and writes a device id.
# It is set here, since every process and worker imports this package before a network or a plug-in.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
