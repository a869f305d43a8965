"""Writes the frontend's types from the dataclasses in `tb_ensemble_plugin/wire/types/`.

Run `python -m scripts.generate_types` after changing one. A test fails while the written files are out of date.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEFINITIONS = ROOT / "tb_ensemble_plugin" / "wire" / "types"
TYPESCRIPT = ROOT / "frontend" / "src" / "api" / "wire"

_PACKAGE = "tb_ensemble_plugin.wire.types."
_NOTICE = "Written by scripts/generate_types.py from wire/types/{}.py. Change that file, not this one."
_LOWER_LAYER = re.compile(r"tb_ensemble_plugin\.(?!wire\.|record$)")
_COMMON = set(re.findall(r"^(?:class )?([A-Z]\w+)[:(]", (DEFINITIONS / "common.py").read_text("utf-8"), re.MULTILINE))
_SIMPLE = {"str": "string", "int": "number", "float": "number", "bool": "boolean"}


def _parsed(node: ast.expr) -> ast.expr:
    """An alias that refers to itself is written as a string."""
    is_quoted = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return ast.parse(ast.literal_eval(node), mode="eval").body if is_quoted else node


def _typescript(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=None):
            return "null"
        case ast.Constant(value=str(text)):
            return f'"{text}"'
        case ast.Name(id=name):
            return _SIMPLE.get(name, name)
        case ast.BinOp(left=left, right=right):
            return f"{_typescript(left)} | {_typescript(right)}"
        case ast.Subscript(value=ast.Name(id="Literal"), slice=ast.Tuple(elts=options)):
            return " | ".join(map(_typescript, options))
        case ast.Subscript(value=ast.Name(id="Literal"), slice=option):
            return _typescript(option)
        case ast.Subscript(value=ast.Name(id="list"), slice=item):
            return f"({text})[]" if " | " in (text := _typescript(item)) else f"{text}[]"
        case ast.Subscript(value=ast.Name(id="tuple"), slice=ast.Tuple(elts=items)):
            return f"[{', '.join(map(_typescript, items))}]"
        case ast.Subscript(value=ast.Name(id="Named"), slice=item):
            return f"Record<string, {_typescript(item)}>"
        case ast.Subscript(value=ast.Name(id="dict"), slice=ast.Tuple(elts=[key, item])):
            return f"Record<{_typescript(key)}, {_typescript(item)}>"
    raise ValueError(f"line {node.lineno}: JSON has no type like {ast.unparse(node)}")


def _with_comments(body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str | None]]:
    """Each statement, with the docstring that it holds or that follows it."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        match node, following:
            case ast.ClassDef() as definition, _:
                yield node, ast.get_docstring(definition)
            case _, ast.Expr(value=ast.Constant(value=str(text))):
                yield node, inspect.cleandoc(text)
            case _:
                yield node, None


def _comment(text: str | None, indent: str = "") -> list[str]:
    return [f"{indent}/** {' '.join(text.split())} */"] if text else []


def _bases(definition: ast.ClassDef) -> list[str]:
    return [name for base in definition.bases if (name := ast.unparse(base)) != "Record"]


def _module(name: str) -> ast.Module:
    return ast.parse((ROOT / f"{name.replace('.', '/')}.py").read_text(encoding="utf-8"))


def _defined(node: ast.stmt) -> str | None:
    match node:
        case ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _declarations(module: ast.Module, wanted: set[str] | None = None) -> list[tuple[ast.stmt, str | None]]:
    """Its records and aliases, or the `wanted` ones and those that they use, with what it takes from lower layers."""
    own = [(node, comment) for node, comment in _with_comments(module.body) if _defined(node)]
    if wanted is not None:
        for node, _ in reversed(own):  # A name is defined before it is used.
            wanted |= _names_in(node) if _defined(node) in wanted else set()
        own = [(node, comment) for node, comment in own if _defined(node) in wanted]
    borrowed = []
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and _LOWER_LAYER.match(node.module or ""):
            names = {alias.name for alias in node.names if wanted is None or alias.name in wanted} - _COMMON
            borrowed += _declarations(_module(node.module or ""), names) if names else []
    return list({_defined(node): (node, comment) for node, comment in borrowed + own}.values())


def _names_in(node: ast.AST) -> set[str]:
    """Those in its bases and its fields' types."""
    parts: list[ast.AST] = [node]
    if isinstance(node, ast.ClassDef):
        parts = [*node.bases, *(field.annotation for field in node.body if isinstance(field, ast.AnnAssign))]
    return {one.id for part in parts for one in ast.walk(part) if isinstance(one, ast.Name)}


def as_typescript(name: str) -> str:
    module = _module(_PACKAGE + name)
    declarations = _declarations(module)
    used = {one for node, _ in declarations for one in _names_in(node)}
    imports = {"common": sorted(used & _COMMON) if name != "common" else []}
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and (origin := node.module or "").startswith(_PACKAGE):
            imports.setdefault(origin.removeprefix(_PACKAGE), [alias.name for alias in node.names])
    lines = [f"// {_NOTICE.format(name)}"]
    lines += [f'import type {{ {", ".join(names)} }} from "./{file}";' for file, names in imports.items() if names]
    for node, comment in declarations:
        match node:
            case ast.AnnAssign(target=ast.Name(id=alias), value=ast.expr() as value):
                lines += ["", *_comment(comment), f"export type {alias} = {_typescript(_parsed(value))};"]
            case ast.ClassDef():
                extends = f" extends {', '.join(_bases(node))}" if _bases(node) else ""
                lines += ["", *_comment(comment), f"export interface {node.name}{extends} {{"]
                for field, remark in _with_comments(node.body):
                    if isinstance(field, ast.AnnAssign):
                        optional = "?" * (field.value is not None)
                        typed = f"{ast.unparse(field.target)}{optional}: {_typescript(field.annotation)}"
                        lines += [*_comment(remark, "  "), f"  {typed};"]
                lines.append("}")
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    return {TYPESCRIPT / f"{path.stem}.ts": as_typescript(path.stem) for path in sorted(DEFINITIONS.glob("[!_]*.py"))}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
