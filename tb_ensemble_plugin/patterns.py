"""Regular expressions that are compiled when first used. Most serve one format, and all would slow every start."""

from __future__ import annotations

import re
from typing import Any, AnyStr, cast


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(re.compile(self.pattern, self._flags), name))


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use it through its methods. The functions of `re` do not take it for a pattern."""
    return cast("re.Pattern[AnyStr]", _Uncompiled(pattern, flags))
