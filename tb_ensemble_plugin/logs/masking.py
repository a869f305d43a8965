"""Keeps secrets out of everything that we show. Whatever reads a config passes it through `masked` first.

A value is a secret by its name (`api_key`, `HF_TOKEN`, `db.password`) or by its shape (a password in a URL, a token
with a well-known prefix). All secrets become the same text, so that none can be told from another.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from tb_ensemble_plugin.patterns import regex

MASK = "(masked)"

_DEEPEST = 50
_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These match a name's words, joined by `_`: `wandb.apiKey` is `wandb_api_key`.
_OWNERS = (
    "api|access|secret|private|auth|oauth|bearer|refresh|licen[sc]e|subscription|account|encryption|signing|ssh|client"
    "|master|admin|app|bot|sas|service|storage|consumer|deploy|wandb|comet|neptune|clearml|mlflow|openai|anthropic|hf"
    "|hub|huggingface|github|gitlab|slack|telegram|discord|kaggle|aws|azure|gcp|google|gemini|roboflow"
)
_ALWAYS = r"pass_?(word|wd|phrase)s?|secrets?|credentials?|authorization|web_?hook"
_SECRET_NAME = regex(
    rf"({_ALWAYS})(_|$)|({_OWNERS})_?(keys?|tokens?)(_|$)"
    r"|(^|_)(pwd|pw|creds|auth|cookies?|dsn|jwt|pat|connection_string|conn_str)$"
    r"|(^|(^|_)(db|database|user|admin|smtp|mail|proxy|ftp|sql|mysql|pg|postgres|redis|mongo)_)pass$"
)
_SECRET_NUMBER = regex(rf"({_ALWAYS}|pwd|({_OWNERS})_?(key|token))$")
# A language model's tokens are pieces of text.
_PIECE_OF_TEXT = regex(
    r"(^|_)(pad|padding|[bes]o[stdc]|unk|unknown|oov|mask|cls|class|sep|special|start|end|stop|begin|blank|space|null"
    r"|delimiter|placeholder|initializer|image|img|video|audio|vision|patch|query|prefix|suffix|middle|lang|first|last"
    r"|next|per|by|mean|time|text|task|instance|pooling|think)_?token$"
)
_MAY_BE_SECRET = regex(r"(key|token)s?(_|$)|(^|_)(sig|signature)$")
_GENERATED = regex(r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}-")

_SHAPES = regex(
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*)"
    r"|(?<![A-Za-z\d])(?:"
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|wandb_v1_|pypi-|nvapi-|ya29\.|AIza)"
    r"(?=[\w.-]{0,200}?[A-Z\d]|[a-z]{20})[\w.-]{16,}"
    r"|(?:hf_|api_org_|npm_|r8_|gsk_|xai-|dapi)[A-Za-z\d]{20,}"
    r"|A[KS]IA[A-Z\d]{16}"
    r"|eyJ[\w=-]{16,}(?:\.[\w=-]+){0,2}"  # JSON in base 64, as in a JWT.
    r"|(?:bot)?\d{8,12}:AA[\w-]{30,})"
)
_AFTER_A_LEAD = regex(
    r"(://[^/\s:]{0,200}:)(?!\d{1,5}/)\S{1,500}(?=@)"
    r"|(://)[\w-]{20,200}(?=@)"
    r"|([?&](?i:sig|key|code|[\w-]{0,30}signature)=)[^&\s\"']+"
    r"|(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/)[^\s\"']+"
    r"|(\b(?:[Bb]earer|Basic) )(?=[a-z]*[A-Z\d_-])[\w.~+/=-]{12,}"
)
# `--api-key X`, `token=X` and `'password': 'X'`, in a command line or in an object that was logged as text.
_NAME_IN_TEXT = regex(r"""(?<![\w.-])(?:--([\w.-]{1,80})\s+(?!-)|([\w.-]{1,80})\\?["']?\s*[=:]\s*(?!//))""")
_VALUE_IN_TEXT = regex(
    r"""\\?"[^"]*"?|'[^']*'?|\{[^}]*\}?|\[[^\]]*\]?|\([^)]*\)?|((?i:bearer|basic|token) )?[^\s,;&"')}\]]+"""
)
_SAYS_NOTHING = frozenset({"", "none", "null", "true", "false"})


def masked(value: Any, name: str = "") -> Any:
    """A copy of plain data in which each secret is `MASK`. `name` is the value's own, if it has one."""
    return _masked(value, _words(name), 0)


def is_secret_name(name: str) -> bool:
    return _is_secret_name(_words(name))


def masked_text(text: str) -> str:
    """Masks the secrets in a longer text, such as a URL or a command line, and leaves the rest of it."""
    text = _AFTER_A_LEAD.sub(lambda found: found[found.lastindex or 0] + MASK, _SHAPES.sub(MASK, text))
    pieces, done = [], 0
    for named in _NAME_IN_TEXT.finditer(text):
        words = _words(named[1] or named[2])
        if named.start() < done or not (_is_secret_name(words) or _MAY_BE_SECRET.search(words)):
            continue
        if (value := _VALUE_IN_TEXT.match(text, named.end())) and _is_secret(value[0].strip("\\\"'"), words):
            pieces += [text[done : value.start()], MASK]
            done = value.end()
    return "".join(pieces) + text[done:]


def _masked(value: Any, words: str, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return MASK if _SECRET_NUMBER.search(words) else value
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, Mapping):
        # An environment is often a list of {name: HF_TOKEN, value: ...}.
        label = value.get("name", value.get("key"))
        names = {"value": label} if isinstance(label, str) else {}
        return {
            masked_text(key) if isinstance(key, str) else key: _masked(
                item, _inside(words, str(names.get(key, key))), depth + 1
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        # In ["--token", "X"] and in a pair such as ["token", "X"], an item is named by the one before it.
        labels = [one if isinstance(one, str) and (one[:2] == "--" or len(value) == 2) else "" for one in value]
        return [
            _masked(item, _inside(words, label * ("=" not in label)), depth + 1)
            for label, item in zip(["", *labels], value, strict=False)
        ]
    text = value if isinstance(value, str) else str(value)
    return MASK if _is_secret(text, words) else masked_text(text)


def _inside(words: str, name: str) -> str:
    """W&B keeps each setting under `value`, which says nothing of it."""
    return words if name == "value" else "_".join(filter(None, (words[-200:], _words(name))))


@functools.lru_cache(maxsize=1 << 14)
def _words(name: str) -> str:
    return "_".join(_WORD.findall(name)).lower()


@functools.lru_cache(maxsize=1 << 14)
def _is_secret_name(words: str) -> bool:
    return bool(_SECRET_NAME.search(words) or (words.endswith("token") and not _PIECE_OF_TEXT.search(words)))


def _is_secret(text: str, words: str) -> bool:
    """`sort_key: length` is a setting, but a `key` whose value no person would choose is not."""
    if text.lower() in _SAYS_NOTHING:
        return False
    return _is_secret_name(words) or bool(_MAY_BE_SECRET.search(words) and _GENERATED.search(text))
