"""The plate that `benchmark figure` draws: photographs, labels and errors side by side."""
