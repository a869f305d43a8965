"""Writing a result to a file."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: str | os.PathLike[str], text: bytes | str | Iterable[str]) -> None:
    """Leaves either the whole text or whatever was there before."""
    pieces = [text] if isinstance(text, bytes | str) else text
    data = (piece if isinstance(piece, bytes) else piece.encode("utf-8", "backslashreplace") for piece in pieces)
    if Path(path).exists() and not Path(path).is_file():  # A pipe or /dev/stdout must not be replaced.
        with Path(path).open("wb") as file:
            file.writelines(data)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
