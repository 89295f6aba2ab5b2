"""The data that the package carries: models, tuned settings and published figures."""
