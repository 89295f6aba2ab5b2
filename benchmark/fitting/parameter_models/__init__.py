"""Predict parameters for a new camera from what its images show (Vostatek, section 3.3.2)."""
