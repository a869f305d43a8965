"""How a parser refuses a file."""


class Unreadable(ValueError):
    """The content cannot be used. The message gives the cause, and reads on from the file's name."""


class Unfinished(Unreadable):
    """The file ends early, so it may still be being written."""

    def __init__(self, message: str = "is cut off; save or copy it again") -> None:
        super().__init__(message)


def at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Unreadable(f"has more than {limit:,} {what}, which is the limit")
