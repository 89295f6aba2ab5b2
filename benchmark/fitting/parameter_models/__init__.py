"""Parameters for a new camera, predicted from what its pictures show (Vostatek, section 3.3.2)."""
