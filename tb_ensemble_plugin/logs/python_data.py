"""A config that is written as Python, such as `model = dict(depth=50)`. It is parsed and never run."""

from __future__ import annotations

import ast
import warnings
from typing import Any

MAX_CHARACTERS = 1_000_000


def assignments_in(text: str) -> dict[str, Any]:
    """A value that is no literal stays as its source text. Raises ValueError."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters, which is the limit")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as about a backslash in a Windows path.
            statements = [one for one in ast.parse(text).body if isinstance(one, ast.Assign)]
        return {name.id: _value(one.value) for one in statements for name in one.targets if isinstance(name, ast.Name)}
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"it is not Python: {error}") from None


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "dict" and not node.args:
        return {keyword.arg: _value(keyword.value) for keyword in node.keywords if keyword.arg}
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_value, node.elts))
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return ast.unparse(node)
