"""From a mask or a score map and its reference to counts, and from counts to scores."""
