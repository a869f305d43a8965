"""Writes the frontend's types, and the attributes of the API's results, from `tb_ensemble_plugin/wire/types/`.

Run `python -m scripts.generate_types` after changing one. A test fails while the written files are out of date.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEFINITIONS = ROOT / "tb_ensemble_plugin" / "wire" / "types"
TYPESCRIPT = ROOT / "frontend" / "src" / "api" / "wire"
RECORDS = ROOT / "tb_ensemble_plugin" / "api" / "records"
PUBLIC = ("common", "comparison", "explanation", "members", "models", "phases", "series")
"""The modules that describe what the API returns."""

_PACKAGE = "tb_ensemble_plugin.wire.types."
_NOTICE = "Written by scripts/generate_types.py from wire/types/{}.py. Change that file, not this one."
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
        case ast.Subscript(value=ast.Name(id="list"), slice=item):
            return f"({text})[]" if " | " in (text := _typescript(item)) else f"{text}[]"
        case ast.Subscript(value=ast.Name(id="tuple"), slice=ast.Tuple(elts=items)):
            return f"[{', '.join(map(_typescript, items))}]"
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
    return [name for base in definition.bases if (name := ast.unparse(base)) != "TypedDict"]


def as_typescript(name: str, module: ast.Module) -> str:
    lines = [f"// {_NOTICE.format(name)}"]
    for node, comment in _with_comments(module.body):
        match node:
            case ast.ImportFrom(module=str(origin), names=names) if origin.startswith(_PACKAGE):
                listed = ", ".join(alias.name for alias in names)
                lines.append(f'import type {{ {listed} }} from "./{origin.removeprefix(_PACKAGE)}";')
            case ast.AnnAssign(target=ast.Name(id=alias), value=ast.expr() as value):
                lines += ["", *_comment(comment), f"export type {alias} = {_typescript(_parsed(value))};"]
            case ast.ClassDef():
                extends = f" extends {', '.join(_bases(node))}" if _bases(node) else ""
                optional = "?" * any(keyword.arg == "total" for keyword in node.keywords)
                lines += ["", *_comment(comment), f"export interface {node.name}{extends} {{"]
                for field, remark in _with_comments(node.body):
                    if isinstance(field, ast.AnnAssign):
                        typed = f"{ast.unparse(field.target)}{optional}: {_typescript(field.annotation)}"
                        lines += [*_comment(remark, "  "), f"  {typed};"]
                lines.append("}")
    return "\n".join(lines) + "\n"


def as_records(name: str, source: str) -> str:
    """The same definitions as classes whose keys are attributes."""
    body = source[source.index("from __future__") :].replace(_PACKAGE, "tb_ensemble_plugin.api.records.")
    body = body.replace(", total=False", "").replace("(TypedDict)", "(Record)")
    record = "from tb_ensemble_plugin.api.record import Record\n"
    return f"# {_NOTICE.format(name)}\n" + body.replace("\nfrom typing", f"\n{record}from typing", 1)


def generated() -> dict[Path, str]:
    files = {}
    names = sorted(path.stem for path in DEFINITIONS.glob("[!_]*.py"))
    for name in names:
        source = (DEFINITIONS / f"{name}.py").read_text(encoding="utf-8")
        files[TYPESCRIPT / f"{name}.ts"] = as_typescript(name, ast.parse(source))
        if name in PUBLIC:
            files[RECORDS / f"{name}.py"] = as_records(name, source)
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
