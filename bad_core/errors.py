"""The error and the warning that users are meant to read."""


class BadMotionError(ValueError):
    """A request or file that can't be used. The message names the cause and the remedy."""


class BadMotionWarning(UserWarning):
    """The work was done, but may not be what was meant. The message says what would help."""
