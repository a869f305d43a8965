"""A logdir behind an fsspec URL, such as `s3://` or `gs://`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

from tb_ensemble_plugin.logs import workers
from tb_ensemble_plugin.logs.storage import File, Listing, Wanted, cause
from tb_ensemble_plugin.logs.unread import unread_among
from tb_ensemble_plugin.logs.walking import Chooser, is_skipped

T = TypeVar("T")
Info = dict[str, Any]

RETRY_PAUSES = (0.2, 1.0)
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "http": "http", "https": "http"}
_DEEPEST = 32


def _s3_options() -> dict[str, Any]:
    # Left alone, botocore and s3fs multiply their own retries into minutes of silence.
    options: dict[str, Any] = {"config_kwargs": {"connect_timeout": 5, "retries": {"total_max_attempts": 1}}}
    if endpoint := os.environ.get("S3_ENDPOINT"):  # TensorBoard's own tabs go there, and s3fs does not know of it.
        scheme = "http" if os.environ.get("S3_USE_HTTPS") == "0" else "https"
        options["endpoint_url"] = endpoint if "://" in endpoint else f"{scheme}://{endpoint}"
    return options


def _modified(info: Info) -> int:
    stamp = next((info[key] for key in ("LastModified", "mtime", "last_modified", "created") if info.get(key)), 0)
    with contextlib.suppress(KeyError, ValueError):
        from email.utils import parsedate_to_datetime  # Local logs should not wait for this import.

        stamp = parsedate_to_datetime(info["Last-Modified"])
    seconds = stamp.timestamp() if isinstance(stamp, datetime) else stamp
    return int(seconds * 1e9) if isinstance(seconds, int | float) else 0


def _status(error: Exception) -> object:
    return getattr(error, "status", None) or getattr(error, "code", None)


def _is_refusal(error: Exception) -> bool:
    """s3fs raises PermissionError or botocore's errors; gcsfs raises an OSError that says so, or an HTTP error."""
    by_type = isinstance(error, PermissionError) or "Credentials" in type(error).__name__
    return by_type or str(error).startswith("Forbidden") or _status(error) in (401, 403)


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
        self._extra = _EXTRAS.get(url.partition("://")[0])

    def _connect(self) -> None:
        import fsspec

        protocol, extra = self._url.partition("://")[0], self._extra
        try:
            options = _s3_options() if extra == "s3" else {}
            self._system, root = fsspec.core.url_to_fs(self._url, skip_instance_cache=True, **options)
        except ImportError as error:
            remedy = f"install this package with its [{extra}] extra" if extra else cause(error)
            raise OSError(f"{protocol}:// needs a package that is missing: {remedy}") from error
        except Exception as error:
            raise OSError(cause(error)) from error
        if extra in ("s3", "gcs"):
            self._system.retries = 1
            import logging

            # We report each failure ourselves; gcsfs would also print its traceback.
            logging.getLogger("gcsfs").addHandler(logging.NullHandler())
        self._root = root.rstrip("/")

    def _list_bucket(self) -> dict[str, Info]:
        """A bucket lists all its objects in one go, and fails as a whole."""
        found: dict[str, Info] = self._system.find(self._root, detail=True)
        if not found:
            self._system.ls(self._root)  # `find` is silent about a missing or forbidden root.
        return found

    def _entries(self, folder: str) -> dict[str, Info]:
        listed = _with_retries(lambda: self._system.ls(folder + "/" * (self._extra == "http"), detail=True))
        entries = {info["name"].rstrip("/"): info for info in listed}
        # A web page also links to its parent, to other sites and to itself in another order.
        inner = {location: location.removeprefix(folder + "/") for location in entries}
        odd = "/?#" if self._extra == "http" else "/"
        return {
            at: entries[at]
            for at, name in inner.items()
            if at != folder and name.strip(".") and set(odd).isdisjoint(name)
        }

    def _walk(self, listing: Listing) -> dict[str, Info]:
        """Folder by folder, since fsspec's own walk leaves out in silence one whose listing fails."""
        with contextlib.suppress(OSError):
            root = {} if self._url.endswith("/") else _with_retries(lambda: self._system.info(self._root))
            if root.get("type") == "file" and root.get("mimetype") != "text/html":
                return {self._root: root}
        found: dict[str, Info] = {}
        folders = [self._root]
        while folders:
            folder = folders.pop()
            try:
                if self._name(folder).count("/") >= _DEEPEST:
                    raise OSError(f"it lies more than {_DEEPEST} folders deep")
                entries = self._entries(folder)
            except OSError as error:
                if folder == self._root:
                    raise
                listing.unlisted.append((self._name(folder), f"cannot be listed: {cause(error)}"))
                continue
            siblings = {location.rpartition("/")[2] for location in entries}
            for location, info in entries.items():
                if info["type"] != "directory":
                    found[location] = info
                elif not is_skipped(location.rpartition("/")[2], folder, siblings):
                    folders.append(location)
        return found

    def _name(self, location: str) -> str:
        name = location.rpartition("/")[2] if location == self._root else location.removeprefix(self._root + "/")
        return unquote(name) if self._extra == "http" else name

    def _file(self, location: str, info: Info) -> File | tuple[str, str]:
        """The file, or its name with what is wrong. A web server's listing gives no sizes, so each is asked for."""
        try:
            if info.get("size") is None:
                info = _with_retries(lambda: self._system.info(location))
            if info.get("size") is None:
                raise OSError("the server does not tell its size")
        except OSError as error:
            return self._name(location), f"cannot be read: {cause(error)}"
        identity = str(info.get("ETag") or info.get("etag") or "")
        return File(self._name(location), int(info["size"]), _modified(info), identity, location, self)

    def scan(
        self, wanted: Wanted, is_log: Callable[[File], bool] | None = None, insists: Wanted | None = None
    ) -> Listing:
        if self._system is None:
            self._connect()
        self._system.invalidate_cache()
        listing = Listing()
        found = _with_retries(self._list_bucket) if self._extra in ("s3", "gcs") else self._walk(listing)
        listing.root_is_file = list(found) == [self._root]
        by_folder: dict[str, dict[str, None]] = {}
        for location in () if listing.root_is_file else found:
            folder, _, basename = location.rpartition("/")
            by_folder.setdefault(folder, {})[basename] = None

        def file_of(folder: str, basename: str) -> File | None:
            file = self._file(f"{folder}/{basename}", found[f"{folder}/{basename}"])
            return file if isinstance(file, File) else None

        def is_reached(folder: str) -> bool:
            parent, _, name = folder.rpartition("/")
            is_root = len(folder) <= len(self._root)
            return is_root or (not is_skipped(name, parent, by_folder.get(parent, ())) and is_reached(parent))

        chooser, chosen = Chooser(wanted, is_log, insists), list(found.items()) if listing.root_is_file else []
        for folder in filter(is_reached, by_folder):
            own = chooser.among(folder, list(filter(None, by_folder[folder])), partial(file_of, folder))
            chosen += [(f"{folder}/{name}", found[f"{folder}/{name}"]) for name in own.wanted]
            unread = unread_among(own.others, own.of_a_data_set)
            listing.unread += [(self._name(f"{folder}/{name}"), kind) for name, kind in unread]
        with workers.threads(self.parallel_reads if self._extra == "http" else 1) as pool:
            files = pool.starmap(self._file, chosen)
        listing.files = [file for file in files if isinstance(file, File)]
        listing.unreadable = [file for file in files if not isinstance(file, File)]
        return listing

    def read_into(self, location: str, offset: int, target: memoryview) -> int:
        if not len(target):
            return 0
        data = _with_retries(partial(self._fetch, location, offset, len(target)))
        target[: len(data)] = data
        return len(data)

    def _fetch(self, location: str, offset: int, length: int) -> bytes:
        """A plain web server ignores the range, and sends the whole file."""
        if self._extra == "http" and not offset:
            pieces = []
            with self._system.open(location, block_size=0) as stream:
                while length and (piece := stream.read(length)):
                    pieces.append(piece)
                    length -= len(piece)
            return b"".join(pieces)
        data: bytes = self._system.cat_file(location, start=offset, end=offset + length)
        return data[offset : offset + length] if len(data) > length else data
