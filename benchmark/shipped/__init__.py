"""Files that commands of this repository generate and the package carries."""
