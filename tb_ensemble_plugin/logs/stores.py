"""Which store serves a path."""

from __future__ import annotations

import os

from tb_ensemble_plugin.logs.local import LocalStore
from tb_ensemble_plugin.logs.remote import RemoteStore
from tb_ensemble_plugin.logs.storage import Store


def store_at(path: str) -> Store:
    if path.startswith("file://"):
        from urllib.request import url2pathname

        plain = path.removeprefix("file://").removeprefix("localhost")
        return LocalStore(plain if os.path.exists(plain) else url2pathname(plain))
    return RemoteStore(path) if "://" in path else LocalStore(path)
