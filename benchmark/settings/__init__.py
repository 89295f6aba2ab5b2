"""The methods that a user names, plug-ins included, and their parameters for an image."""
