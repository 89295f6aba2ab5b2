"""What can be wrong with the files or arrays that a user brings."""


class DataError(ValueError):
    """Its message is one line that names the file, the cause and the way out."""


class MissingDatabaseError(DataError):
    """No file of a built-in database is in the data folder."""
