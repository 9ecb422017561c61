"""What the text of a path or a URL says. `filesystem` looks at the files themselves."""

import os
import re

FILE, FOLDER, OTHER = "file", "folder", "other"  # what a path can lead to
TEMPORARY_SUFFIX = ".fixdata-tmp"  # ends the name of an output that is still being written


def _scheme(path: str) -> str:
    """The `s3://` of a URL, or "". It is a local path if a folder here is named `s3:`."""
    found = re.match(r"([A-Za-z][\w+.:-]+:)//", path) if "://" in path else None
    return found[0] if found and not os.path.isdir(found[1]) else ""


def is_remote(path: str) -> bool:
    return _scheme(path) not in ("", "file://", "local://")


def is_web(path: str) -> bool:
    """A web address can only be read, and is never a folder or a glob."""
    return _scheme(path) in ("http://", "https://")


def local_path(path: str) -> str:
    """Removes `file://`, so that the system can open the path. A remote URL stays as it is."""
    return path if "://" not in path or is_remote(path) else path.removeprefix(_scheme(path))


def absolute(path: str) -> str:
    return path if is_remote(path) else os.path.abspath(local_path(path))


def split_path(path: str) -> tuple[str, str]:
    """The folder and the name. Unlike `os.path.split`, it leaves a URL's `//` whole."""
    scheme = _scheme(path)
    folder, name = os.path.split(path.removeprefix(scheme))
    return scheme + folder, name


def split_for_output(path: str) -> tuple[str, str]:
    """Like `split_path`, but what is made from a web address goes to the working folder."""
    if is_web(path):
        return "", split_path(re.split("[?#]", path)[0])[1]
    return split_path(path)
