"""A file behind an fsspec URL. Whatever a backend raises becomes an OSError of one line."""

import errno
import os
import posixpath
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import fsspec

from fixdata.core import progress
from fixdata.core.errors import InputError
from fixdata.core.paths import FILE, FOLDER, OTHER, is_web
from fixdata.core.source import WINDOW, Source, spool
from fixdata.core.words import one_line

_REQUEST_SIZE = 16 * WINDOW
_LONGEST_STALL = 60  # seconds in which a web server sends nothing
_CHAINED_URL = re.compile(r"::[\w+.-]+://")  # such as simplecache::s3://bucket/key


@contextmanager
def as_os_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RecursionError):
        raise
    except Exception as error:  # each backend has errors of its own
        raise _as_os_error(error) from error


def _as_os_error(error: Exception) -> OSError:
    cause = error.__cause__
    if isinstance(error, TimeoutError) or isinstance(cause, TimeoutError):
        return OSError(errno.ETIMEDOUT, "The server stopped answering. Try again later")
    if isinstance(error, FileNotFoundError):
        if re.search("NoSuchBucket|HeadBucket", str(cause)):
            return OSError(errno.EIO, "The bucket does not exist")
        # The HTTP backend calls every failure "not found".
        status = getattr(cause, "status", None)
        if status in (401, 403):
            return OSError(errno.EACCES, f"The server refused access ({status})")
        if status not in (None, 404) or (isinstance(cause, OSError) and cause.errno != 2):
            return OSError(errno.EIO, one_line(cause or error))
        return OSError(errno.ENOENT, os.strerror(errno.ENOENT))
    if isinstance(error, PermissionError):
        return OSError(errno.EACCES, f"Access was refused ({one_line(error)}). Check credentials")
    return OSError(errno.EIO, one_line(error))


def _backend(url: str) -> Any:
    protocol = url.partition("://")[0]
    if _CHAINED_URL.search(url):  # it would hide from the guard which file is the input
        raise OSError(errno.EINVAL, "Chained URLs (::) are not supported. Name the file itself")
    try:
        return fsspec.get_filesystem_class(protocol)
    except ValueError:
        raise OSError(errno.EINVAL, f"fsspec has no backend for {protocol}://") from None
    except ImportError as error:
        is_s3 = protocol in ("s3", "s3a")
        how = "pip install s3fs, or fixdata's extra s3" if is_s3 else one_line(error)
        raise OSError(errno.EINVAL, f"{protocol}:// needs another package ({how})") from error


class Remote:
    def __init__(self, url: str) -> None:
        self._url, self._backend = url, _backend(url)
        names = self._backend.protocol
        self.protocol: str = names if isinstance(names, str) else names[0]
        with as_os_errors():
            self.path: str = self._backend._strip_protocol(url)

    @property
    def store(self) -> Any:
        """The fsspec file system. `url_to_fs` would take a `::` in a name for a chained URL."""
        options = self._backend._get_kwargs_from_urls(self._url)
        if is_web(self._url):
            from aiohttp import ClientTimeout

            # By default a download has five minutes in all, however well it is going.
            options["timeout"] = ClientTimeout(
                total=None, sock_connect=_LONGEST_STALL, sock_read=_LONGEST_STALL
            )
        store = self._backend(**options)
        store.invalidate_cache()  # other processes write too
        return store

    def identity(self) -> str:
        """A key for comparing URLs. It omits the login and the host, which have many spellings."""
        path = self.path.partition("?versionId=")[0]
        return f"{self.protocol}:{posixpath.normpath('/' + path.lstrip('/'))}"

    def _details(self) -> dict[str, Any]:
        with as_os_errors():
            return dict(self.store.info(self.path))

    def file_type(self) -> str | None:
        try:
            return _file_type(self._details())
        except FileNotFoundError:
            return None

    def modified(self) -> float:
        with as_os_errors():
            return float(self.store.modified(self.path).timestamp())

    def listing(self) -> Iterator[tuple[str, str]]:
        with as_os_errors():
            entries = self.store.ls(self.path, detail=True)
        for entry in entries:
            folder, _, name = entry["name"].rpartition("/")
            # A store may list the folder itself, and a key may hold any text at all.
            is_inside = folder.strip("/") == self.path.strip("/")
            if is_inside and name not in ("", ".", ".."):
                yield name, _file_type(entry)

    def pieces(self, most: int | None = None) -> Generator[bytes]:
        """Reads the whole file, or its first `most` bytes, one request at a time."""
        # A web server need not serve ranges, so it is read as one stream.
        options = {"block_size": 0} if is_web(self._url) else {"cache_type": "none"}
        position = 0
        with as_os_errors(), self.store.open(self.path, "rb", **options) as file:
            while piece := file.read(_REQUEST_SIZE if most is None else most - position):
                position += len(piece)
                yield piece
                if position == most:
                    return

    def fetch(self, head_only: bool) -> Source:
        details = self._details()
        size = details.get("size")
        if _file_type(details) == FOLDER:
            raise InputError("This is a folder, not a regular file.")
        most = WINDOW if head_only and size is not None and size > WINDOW else None
        source = spool(self._download(size, most))
        # A broken download must not pass for a file that is cut short.
        if size is not None and source.size != (most or size):
            raise InputError(
                f"{source.size:,} bytes arrived, of a file of {size:,}. Is it still being written?"
            )
        return _Head(source, size) if most and size else source

    def _download(self, size: int | None, most: int | None) -> Iterator[bytes]:
        position = 0
        try:
            with closing(self.pieces(most)) as pieces:
                for piece in pieces:
                    position += len(piece)
                    with progress.stage("fetching"):
                        progress.reached(position, most or size or 0)
                    yield piece
        except OSError as error:  # `spool` would blame the temporary folder
            raise InputError(f"Cannot read byte {position:,}: {error.strerror}.") from error


def _file_type(details: dict[str, Any]) -> str:
    return {"file": FILE, "directory": FOLDER}.get(details["type"], OTHER)


class _Head(Source):
    """A file of which only the first bytes were downloaded. `size` is that of the whole file."""

    def __init__(self, head: Source, size: int) -> None:
        self._head, self.size = head, size

    def read(self, start: int, count: int) -> bytes:
        assert min(start + count, self.size) <= self._head.size, "only the head was fetched"
        return self._head.read(start, count)
