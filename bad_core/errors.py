"""The error that users are meant to read."""


class BadMotionError(ValueError):
    """A request or file that can't be used. The message names the cause and the remedy."""
