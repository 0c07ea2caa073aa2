"""The one exception that users are expected to meet."""


class InputError(ValueError):
    """A fault of the input. The message names the file, the cause and the remedy."""
