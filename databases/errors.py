"""What can be wrong with the files or arrays that a user brings."""


class DataError(ValueError):
    """Its message is one line that names the file, the cause and the way out."""
