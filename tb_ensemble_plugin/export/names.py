"""Long names, down to what tells them apart. frontend/src/text/names.ts is its twin."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

_PIECE = re.compile(r"[^/,;=]*=[^/,;_]*[/,;_]? *|[^/,;_]+(?:_[0-9]+(?![0-9a-z.-]))?[/,;_]? *|[/,;_]")
_PATH_OF_A_KEY = re.compile(r"(?<![\w.=])(?:[a-z_]\w*\.)+(?=[a-z_]\w*=)", re.IGNORECASE | re.ASCII)


def short_names(names: Sequence[str], limit: int) -> list[str]:
    """`runs/model.lr=0.1,size=64` is `…lr=0.1…` among runs of one size. Different names never become the same."""
    # A name just under the limit may be the one that differs.
    pieces = {name: _PIECE.findall(name) for name in names if 2 * len(name) > limit}
    shared: dict[int | None, set[str]] = {}
    for own in pieces.values():
        for kind in (len(own), None):
            shared[kind] = shared.get(kind, set(own)) & set(own)
    alike = Counter(map(len, pieces.values()))

    def shortened(name: str) -> str:
        if len(name) <= limit or len(pieces) < 2:
            return name
        # Names of as many pieces are likely one sweep's, whose fixed settings say nothing. Its folder still does.
        of_its_kind = shared[len(pieces[name])] if alike[len(pieces[name])] > 1 else ()
        common = shared[None] | {piece for piece in of_its_kind if "=" in piece}
        text = re.sub(r"[/,;_]? *…+", "…", "".join("…" if piece in common else piece for piece in pieces[name]))
        return name if text == "…" else text if len(text) <= limit else _PATH_OF_A_KEY.sub("", text)

    short = {name: shortened(name) for name in names}
    uses = Counter(short.values())
    return [short[name] if uses[short[name]] == 1 else name for name in names]
