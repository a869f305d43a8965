"""A logdir behind an fsspec URL, such as `s3://` or `gs://`."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from tb_ensemble_plugin.logs.data_sets import without_data_set
from tb_ensemble_plugin.logs.storage import SKIPPED_FOLDERS, File, Listing, Wanted, cause

T = TypeVar("T")

RETRY_PAUSES = (0.2, 1.0)
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
# Left alone, botocore and s3fs multiply their own retries into minutes of silence.
_S3_OPTIONS = {"config_kwargs": {"connect_timeout": 5, "retries": {"total_max_attempts": 1}}}


def _modified(info: dict[str, Any]) -> int:
    stamp = next((info[key] for key in ("LastModified", "mtime", "last_modified", "created") if info.get(key)), 0)
    seconds = stamp.timestamp() if isinstance(stamp, datetime) else stamp
    return int(seconds * 1e9) if isinstance(seconds, int | float) else 0


def _is_refusal(error: Exception) -> bool:
    """s3fs raises PermissionError or botocore's errors; gcsfs raises an OSError that says so, or an HTTP error."""
    by_type = isinstance(error, PermissionError) or "Credentials" in type(error).__name__
    return by_type or str(error).startswith("Forbidden") or getattr(error, "code", None) in (401, 403)


def _with_retries(operation: Callable[[], T]) -> T:
    pauses = iter(RETRY_PAUSES)
    while True:
        try:
            return operation()
        except FileNotFoundError as error:
            raise FileNotFoundError("no such bucket, folder or object") from error
        except Exception as error:  # Each store's client has exceptions of its own.
            if _is_refusal(error):
                raise PermissionError(
                    f"access was refused ({cause(error)}); check the credentials in the environment"
                ) from error
            pause = next(pauses, None)
            if pause is None:
                raise OSError(f"no answer after {len(RETRY_PAUSES) + 1} tries ({cause(error)})") from error
            time.sleep(pause)


class RemoteStore:
    parallel_reads = 16

    def __init__(self, url: str) -> None:
        self._url = url
        self._system: Any = None
        self._root = ""

    def _connect(self) -> None:
        import fsspec

        protocol = self._url.partition("://")[0]
        extra = _EXTRAS.get(protocol)
        try:
            options = _S3_OPTIONS if extra == "s3" else {}
            self._system, root = fsspec.core.url_to_fs(self._url, skip_instance_cache=True, **options)
        except ImportError as error:
            remedy = f"install this package with its [{extra}] extra" if extra else cause(error)
            raise OSError(f"{protocol}:// needs a package that is missing: {remedy}") from error
        except Exception as error:
            raise OSError(cause(error)) from error
        if extra:
            self._system.retries = 1
            # We report each failure ourselves; gcsfs would also print its traceback.
            logging.getLogger("gcsfs").addHandler(logging.NullHandler())
        self._root = root.rstrip("/")

    def _list(self) -> dict[str, dict[str, Any]]:
        self._system.invalidate_cache()
        found: dict[str, dict[str, Any]] = self._system.find(self._root, detail=True)
        if not found:
            self._system.ls(self._root)  # `find` is silent about a missing or forbidden root.
        return found

    def scan(self, wanted: Wanted) -> Listing:
        if self._system is None:
            self._connect()
        found = _with_retries(self._list)
        listing = Listing(root_is_file=list(found) == [self._root])
        by_folder: dict[str, list[str]] = {}
        for location in found:
            *folders, basename = location.removeprefix(self._root + "/").split("/")
            if listing.root_is_file or (wanted(basename) and SKIPPED_FOLDERS.isdisjoint(folders)):
                by_folder.setdefault(location.removesuffix(basename), []).append(basename)
        for folder, basenames in by_folder.items():
            for basename in without_data_set(folder[:-1].rpartition("/")[2], basenames):
                location = folder + basename
                info = found[location]
                name = basename if listing.root_is_file else location.removeprefix(self._root + "/")
                identity = str(info.get("ETag") or info.get("etag") or "")
                listing.files.append(File(name, int(info.get("size") or 0), _modified(info), identity, location, self))
        return listing

    def read_into(self, location: str, offset: int, target: memoryview) -> int:
        if not len(target):
            return 0
        data = _with_retries(lambda: self._system.cat_file(location, start=offset, end=offset + len(target)))
        if len(data) > len(target):
            raise OSError("the server does not serve ranges of a file")
        target[: len(data)] = data
        return len(data)
