"""Python lines that load a file and leave its contents in `data`."""

from __future__ import annotations

import re
from textwrap import indent

from fixdata.formats import npy, npz, places
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.tfrecord import example, features
from fixdata.formats.tfrecord.stream import Records
from fixdata.formats.torch import Checkpoint
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import Needs, is_installed

_TF_TYPES = {example.BYTES: "tf.string", example.FLOAT: "tf.float32", example.INT64: "tf.int64"}


def load_with(
    found: Finding, path: str, needs: Needs, sample: features.Payloads | None
) -> str | None:
    path = places.plain(path)
    own = f"import fixdata\ndata = fixdata.load({path!r}{', salvage=True' * found.is_damaged})"
    if not places.is_remote(path):
        return _lines(found, repr(path), own, needs, sample)
    lines = _lines(found, "path", own, needs, sample)
    if lines in (None, own):
        return lines
    if re.search(r"[*?[]|::", path):  # fsspec would take it for a glob or a chain
        return None if found.member else own
    return f"import fsspec\npath = fsspec.open_local({'simplecache::' + path!r})\n{lines}"


def _lines(
    found: Finding, path: str, own: str, needs: Needs, sample: features.Payloads | None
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
    if isinstance(found.layout, Checkpoint) and found.layout.is_script:
        return None  # its code is its content
    if any(layer.has_buffers for layer in found.pickles):
        return None
    is_plain = needs.suit_a_stock_loader and len(found.codecs) < 2 and not found.is_damaged
    stock = _stock_lines(found, path, needs, sample) if is_plain else None
    return stock or own


def _stock_lines(
    found: Finding, path: str, needs: Needs, sample: features.Payloads | None
) -> str | None:
    layout = found.layout
    match layout:
        case Records() if sample:
            return _tensorflow(found, path, sample)
        case npy.Arrays() | npz.Members():
            return _numpy(found, layout, path)
        case Checkpoint():
            return _torch(found, path, needs)
        case Pickles():
            return _pickle(found, layout, path, needs)
    return None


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


def _numpy(found: Finding, layout: npy.Arrays | npz.Members, path: str) -> str | None:
    if found.has_str2:
        return None
    is_npz = isinstance(layout, npz.Members)
    has_objects = layout.has_objects if isinstance(layout, npz.Members) else bool(layout.objects)
    options = ", allow_pickle=True" if has_objects else ""
    if layout.longest_header > npy.NUMPY_MAX_HEADER:
        options += f", max_header_size={layout.longest_header}"
    if isinstance(layout, npy.Arrays) and layout.count > 1:
        body = f"data = [numpy.load(file{options}) for _ in range({layout.count})]"
        return _opened(found, path, ["numpy"], body)
    call = f"numpy.load({'file' if found.codecs else path}{options})"
    body = f"data = dict({call})" if is_npz else f"data = {call}"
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


def feature_spec(facts: features.FeatureFacts, records: int) -> tuple[str, list[int] | None]:
    """A feature's TensorFlow type, and its shape; None where that varies."""
    is_fixed = facts.seen == records and facts.length
    shape = ([] if facts.length == 1 else [facts.length or 0]) if is_fixed else None
    return _TF_TYPES.get(facts.kind, ""), shape


def _tensorflow(found: Finding, path: str, sample: features.Payloads) -> str | None:
    if found.compression not in (None, "gzip", "zlib") or found.extra_zlib_streams:
        return None
    option = f", compression_type={found.compression.upper()!r}" if found.compression else ""
    dataset = f"tf.data.TFRecordDataset({path}{option})"
    if not sample.are_examples or not sample.count:
        return f"import tensorflow as tf\ndata = {dataset}"
    lines = ["import tensorflow as tf", "spec = {"]
    if found.state == "unchecked" or (
        isinstance(found.layout, Records) and found.layout.count > sample.count
    ):
        lines.insert(1, f"# From the first {sample.count:,} records; fixdata.dataset looks at all.")
    for name, facts in sorted(sample.features.items()):
        kind, shape = feature_spec(facts, sample.count)
        how = f"VarLenFeature({kind})" if shape is None else f"FixedLenFeature({shape}, {kind})"
        lines += [f"    {name!r}: tf.io.{how},"] if kind else []
    parse = "parse_single_example(record, spec)"
    if sample.message == features.SEQUENCE_EXAMPLE:
        lines += ["}", "lists = {"]
        for name, facts in sorted(sample.feature_lists.items()):
            kind = _TF_TYPES.get(facts.kind, "")
            lines += [f"    {name!r}: tf.io.VarLenFeature({kind}),"] if kind else []
        parse = "parse_single_sequence_example(record, spec, lists)"
    lines += ["}", f"data = {dataset}", f"data = data.map(lambda record: tf.io.{parse})"]
    return "\n".join(lines)
