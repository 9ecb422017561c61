"""Python lines that load a file and leave its contents in `data`."""

from __future__ import annotations

import re
from textwrap import indent
from typing import TYPE_CHECKING

from fixdata.core.limits import NUMPY_MAX_HEADER
from fixdata.core.paths import is_remote, local_path
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import Needs, is_installed

if TYPE_CHECKING:
    from fixdata.formats.pickles.stream import Pickles
    from fixdata.formats.tfrecord.features import Payloads


def load_with(found: Finding, path: str, needs: Needs, sample: Payloads | None) -> str | None:
    path = local_path(path)
    own = f"import fixdata\ndata = fixdata.load({path!r}{', salvage=True' * found.is_damaged})"
    if not is_remote(path):
        return _lines(found, repr(path), own, needs, sample)
    lines = _lines(found, "path", own, needs, sample)
    if lines in (None, own):
        return lines
    if re.search(r"[*?[]|::", path):  # fsspec would take it for a glob or a chain
        return None if found.member else own
    return f"import fsspec\npath = fsspec.open_local({'simplecache::' + path!r})\n{lines}"


def _lines(
    found: Finding, path: str, own: str, needs: Needs, sample: Payloads | None
) -> str | None:
    """From here on, `path` is Python source for a local file's name. `own` uses fixdata.load."""
    if found.member and not found.codecs:
        return (
            "import fixdata\nimport tempfile\nimport zipfile\n"
            f"with zipfile.ZipFile({path}) as archive, tempfile.TemporaryDirectory() as folder:\n"
            f"    data = fixdata.load(archive.extract({found.member!r}, folder))"
        )
    if found.layout is None:
        parquet = f"import pyarrow.parquet\ndata = pyarrow.parquet.read_table({path})"
        return None if found.codecs else {"parquet": parquet, "safetensors": own}.get(found.format)
    if found.checkpoint and found.checkpoint.is_script:
        return None  # its code is its content
    if any(layer.has_buffers for layer in found.pickles):
        return None
    is_plain = needs.suit_a_stock_loader and len(found.codecs) < 2 and not found.is_damaged
    stock = _stock_lines(found, path, needs, sample) if is_plain else None
    return stock or own


def _stock_lines(found: Finding, path: str, needs: Needs, sample: Payloads | None) -> str | None:
    if sample:
        from fixdata.sniff.tensorflow_snippet import lines_for

        return lines_for(found, path, sample)
    if found.stream:
        return _pickle(found, found.stream, path, needs)
    return _torch(found, path, needs) if found.checkpoint else _numpy(found, path)


def _opened(found: Finding, path: str, imports: list[str], body: str) -> str | None:
    module = found.codecs[0].module if found.codecs else None
    if module == "":
        return None
    opener = f"{module}.open" if module else "open"
    lines = [f"import {name}" for name in sorted([*imports, *filter(None, [module])])]
    return "\n".join([*lines, f"with {opener}({path}, 'rb') as file:", indent(body, "    ")])


def _pickle(found: Finding, layout: Pickles, path: str, needs: Needs) -> str | None:
    layers = found.pickles
    if any(layer.has_wide_str2 or layer.has_persistent_ids for layer in layers):
        return None
    if found.has_str2 and any(name.startswith("pandas") for name in needs.all):
        return None
    if found.inner and (found.has_str2 or found.inner.count > 1 or found.inner.has_joblib_arrays):
        return None
    if found.format == "joblib":
        if found.has_str2 or found.is_zf or found.compression == "zstd" or layout.count > 1:
            return None
        if found.inner:
            return f"import joblib\nimport pickle\ndata = pickle.loads(joblib.load({path}))"
        return f"import joblib\ndata = joblib.load({path})"
    option = ", encoding='latin1'" if found.has_str2 else ""
    if layout.shared_memo:
        body = f"reader = pickle.Unpickler(file{option})\n"
        body += f"data = [reader.load() for _ in range({layout.count})]"
    elif layout.count > 1 and found.state == "unchecked":
        body = f"data = []\nwhile file.peek(1):\n    data.append(pickle.load(file{option}))"
    elif layout.count > 1:
        body = f"data = [pickle.load(file{option}) for _ in range({layout.count})]"
    elif found.inner:
        body = "data = pickle.loads(pickle.load(file))"
    else:
        body = f"data = pickle.load(file{option})"
    return _opened(found, path, ["pickle"], body)


def _numpy(found: Finding, path: str) -> str | None:
    layout = found.arrays or found.members
    if layout is None or found.has_str2:
        return None
    has_objects = found.members.has_objects if found.members else bool(found.pickles)
    options = ", allow_pickle=True" if has_objects else ""
    if layout.longest_header > NUMPY_MAX_HEADER:
        options += f", max_header_size={layout.longest_header}"
    if found.arrays and found.arrays.count > 1:
        body = f"data = [numpy.load(file{options}) for _ in range({found.arrays.count})]"
        return _opened(found, path, ["numpy"], body)
    call = f"numpy.load({'file' if found.codecs else path}{options})"
    body = f"data = dict({call})" if found.members else f"data = {call}"
    return _opened(found, path, ["numpy"], body) if found.codecs else f"import numpy\n{body}"


def _torch(found: Finding, path: str, needs: Needs) -> str | None:
    """Only where torch's own restricted loader will do."""
    allowed = ("torch._utils.", "collections.OrderedDict", "torch.Size", "torch.device")
    are_weights = all(name.startswith(allowed) or name.endswith("Storage") for name in needs.all)
    if (
        found.codecs
        or found.pickles[0].protocol != 2
        or not are_weights
        or not is_installed("torch")
    ):
        return None
    return f"import torch\ndata = torch.load({path}, map_location='cpu', weights_only=True)"
