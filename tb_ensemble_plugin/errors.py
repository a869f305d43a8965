"""The user's mistakes. Any other exception is a fault of ours, and must not be passed off as theirs."""


class NotFound(LookupError):
    """The logs do not hold what was asked for. The message says so in words for the user."""
