"""Uploads verified drafts, so that a final name never shows part of a file."""

import errno
import math
import posixpath
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import IO

from fixdata.core import progress
from fixdata.core.paths import TEMPORARY_SUFFIX, split_path
from fixdata.core.remote import Remote, as_os_errors
from fixdata.core.source import File

# In these stores an object appears only when its upload is complete, and folders need no making.
_OBJECT_STORES = ("s3", "gs", "gcs", "abfs", "az", "oss", "oci")
_MOST_PARTS = 10_000  # S3 takes no more for one object
_SMALLEST_PART = 8 << 20
_IN_FLIGHT = 32 << 20  # by default s3fs would hold ten parts of 50 MiB in memory
_COPIED_PART = 50 << 20  # s3fs copies a large object in parts of this size


def publish(drafts: Sequence[tuple[str, IO[bytes]]], retired: Sequence[str]) -> None:
    """Uploads the drafts in order. After a failure, removes those that replaced no old file."""
    uploads = [_Upload(url, file) for url, file in drafts]
    # Old files that belong together are not touched until all the new ones have arrived.
    stage_all = bool(retired) or (len(uploads) > 1 and not all(one.is_new for one in uploads))
    try:
        for upload in uploads:
            if stage_all or not upload.in_object_store:
                upload.stage()
        for url in retired:
            _remove(Remote(url))
        for upload in uploads:
            upload.finish()
    except BaseException:
        with suppress(OSError):
            for upload in reversed(uploads):
                upload.roll_back()
        raise


def _remove(remote: Remote) -> None:
    with suppress(FileNotFoundError), as_os_errors():
        remote.store.rm_file(remote.path)


class _Upload:
    def __init__(self, url: str, file: IO[bytes]) -> None:
        self._url, self._file, self._final = url, file, Remote(url)
        self.in_object_store = self._final.protocol in _OBJECT_STORES
        self.is_new = self._final.file_type() is None
        self._part_size = max(_SMALLEST_PART, math.ceil(File(file).size / _MOST_PARTS))
        self._staged: Remote | None = None
        self._is_published = False

    def stage(self) -> None:
        """Uploads under a temporary name, which `finish` changes to the final one."""
        name = f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
        self._staged = Remote(posixpath.join(split_path(self._url)[0], name))
        self._put(self._staged)
        self._read_back(self._staged)

    def finish(self) -> None:
        final, staged = self._final, self._staged
        if staged is None:
            self._put(final)
            self._is_published = True
            self._read_back(final)
            return
        with as_os_errors():
            # An object store's `mv` also copies and removes, but reads its arguments as globs.
            move = final.store.cp_file if self.in_object_store else final.store.mv
            is_huge = final.protocol == "s3" and self._part_size > _COPIED_PART
            move(staged.path, final.path, **{"block": self._part_size} if is_huge else {})
        self._is_published = True
        if self.in_object_store:
            _remove(staged)
        self._staged = None

    def roll_back(self) -> None:
        if self._staged:
            _remove(self._staged)
        if self._is_published and self.is_new:
            _remove(self._final)

    def _put(self, remote: Remote) -> None:
        file, options = self._file, {}
        if remote.protocol == "s3":
            at_once = max(1, _IN_FLIGHT // self._part_size)
            options = {"chunksize": self._part_size, "max_concurrency": at_once}
        file.seek(0)
        with as_os_errors():
            if not self.in_object_store:
                remote.store.makedirs(posixpath.dirname(remote.path), exist_ok=True)
            remote.store.put_file(f"/dev/fd/{file.fileno()}", remote.path, **options)

    def _read_back(self, remote: Remote) -> None:
        sent = File(self._file).as_file()
        with progress.stage("checking the upload"), closing(remote.pieces()) as pieces:
            if all(piece == sent.read(len(piece)) for piece in pieces) and not sent.read(1):
                return
        _remove(remote)
        raise OSError(errno.EIO, "What arrived is not what was sent, so it was removed")
