"""Long names, down to what tells them apart. frontend/src/text/names.ts is its twin."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from tb_ensemble_plugin.compare.hparams import rounded_text
from tb_ensemble_plugin.patterns import regex

_PIECE = regex(r"[^/,;=]*=[^/,;_]*[/,;_]? *|[^/,;_]+(?:_[0-9]+(?![0-9a-z.-]))?[/,;_]? *|[/,;_]")
_PATH_OF_A_KEY = regex(r"(?<![\w.=])(?:[a-z_]\w*\.)+(?=[a-z_]\w*=)", re.IGNORECASE | re.ASCII)
_TOP = regex(r"^\.(?=#|$)")
_MADE_UP = regex(
    r"(?<=.)/(?:(?:runs/)?[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/#]*|lightning_logs/version_\d+)(?=#|$)", re.ASCII
)
"""The folder that PyTorch or Lightning makes up for its logs, within one that the user named."""
_LONG_NUMBER = regex(r"(?<![\d.])\d{1,4}\.\d{7,}(?:e-\d+)?(?!\.?\d)", re.ASCII)


def _changed_apart(names: Sequence[str], change: Callable[[str], str]) -> list[str]:
    """Each name's new form, unless it would then be taken for another."""
    changed = {name: change(name) for name in names}
    uses = Counter([*changed.values(), *(name for name, text in changed.items() if name != text)])
    return [changed[name] if uses[changed[name]] == 1 else name for name in names]


def titled(name: str, root: str) -> str:
    """`.#3` is `mnist#3` in the logdir `mnist`."""
    return _TOP.sub(lambda _: root, name)


def plain_names(names: Sequence[str], root: str = ".") -> list[str]:
    """Without what says nothing, whatever the length. `root` names the top of the logdir, which is `.` in the data."""
    names = _changed_apart(names, lambda name: titled(name, root))
    names = _changed_apart(names, lambda name: _MADE_UP.sub("", name))
    return _changed_apart(names, lambda name: _LONG_NUMBER.sub(lambda found: rounded_text(float(found[0])), name))


def short_names(names: Sequence[str], limit: int, root: str = ".") -> list[str]:
    """`runs/model.lr=0.1,size=64` is `…lr=0.1…` among runs of one size. Different names never become the same."""
    names = plain_names(names, root)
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

    return _changed_apart(names, shortened)
