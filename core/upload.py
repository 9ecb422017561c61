"""Uploads verified drafts, so that a final name never shows part of a file."""

from __future__ import annotations

import errno
import posixpath
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import IO

from fixdata.core import progress
from fixdata.core.paths import TEMPORARY_SUFFIX, split_path
from fixdata.core.remote import Remote, as_os_errors
from fixdata.core.source import File

# In these an object appears only when its upload is complete, and folders need no making.
_OBJECT_STORES = ("s3", "gs", "gcs", "abfs", "az", "oss", "oci")
# By default s3fs holds ten parts of 50 MiB in memory.
_PUT_OPTIONS = {"s3": {"chunksize": 8 << 20, "max_concurrency": 4}}


def publish(drafts: Sequence[tuple[str, IO[bytes]]], retired: Sequence[str]) -> None:
    """Names the drafts in order. A failure takes back those that replaced nothing."""
    uploads = [_Upload(url, file) for url, file in drafts]
    # Old files that belong together are not touched until all the new ones have arrived.
    is_delicate = bool(retired) or (len(uploads) > 1 and not all(one.is_new for one in uploads))
    try:
        for upload in uploads:
            if is_delicate or not upload.is_object:
                upload.stage()
        for url in retired:
            _remove(Remote(url))
        for upload in uploads:
            upload.finish()
    except BaseException:
        with suppress(OSError):
            for upload in reversed(uploads):
                upload.take_back()
        raise


def _remove(place: Remote) -> None:
    with suppress(FileNotFoundError), as_os_errors():
        place.store.rm_file(place.path)


class _Upload:
    def __init__(self, url: str, file: IO[bytes]) -> None:
        self._url, self._file, self._final = url, file, Remote(url)
        self.is_object = self._final.protocol in _OBJECT_STORES
        self.is_new = self._final.file_type() is None
        self._staged: Remote | None = None
        self._is_named = False

    def stage(self) -> None:
        name = f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
        self._staged = Remote(posixpath.join(split_path(self._url)[0], name))
        self._put(self._staged)
        self._check(self._staged)

    def finish(self) -> None:
        final, staged = self._final, self._staged
        if staged is None:
            self._put(final)
            self._is_named = True
            self._check(final)
            return
        with as_os_errors():
            # An object store's `mv` is these two steps, but reads its arguments as globs.
            (final.store.cp_file if self.is_object else final.store.mv)(staged.path, final.path)
        self._is_named = True
        if self.is_object:
            _remove(staged)
        self._staged = None

    def take_back(self) -> None:
        if self._staged:
            _remove(self._staged)
        if self._is_named and self.is_new:
            _remove(self._final)

    def _put(self, place: Remote) -> None:
        file, options = self._file, _PUT_OPTIONS.get(place.protocol, {})
        file.seek(0)
        with as_os_errors():
            if not self.is_object:
                place.store.makedirs(posixpath.dirname(place.path), exist_ok=True)
            place.store.put_file(f"/dev/fd/{file.fileno()}", place.path, **options)

    def _check(self, place: Remote) -> None:
        sent, position = File(self._file), 0
        with progress.stage("checking the upload"), closing(place.pieces()) as pieces:
            for piece in pieces:
                if piece != sent.read(position, len(piece)):
                    break
                position += len(piece)
            else:
                if position == sent.size:
                    return
        _remove(place)
        raise OSError(errno.EIO, "What arrived is not what was sent, so it was removed")
