"""Python lines that parse a TFRecord file with TensorFlow."""

from __future__ import annotations

from fixdata.formats.tfrecord import example, features
from fixdata.sniff.finding import Finding

_TF_TYPES = {example.BYTES: "tf.string", example.FLOAT: "tf.float32", example.INT64: "tf.int64"}


def feature_spec(facts: features.FeatureFacts, records: int) -> tuple[str, list[int] | None]:
    """A feature's TensorFlow type, and its shape; None where that varies."""
    is_fixed = facts.seen == records and facts.length
    shape = ([] if facts.length == 1 else [facts.length or 0]) if is_fixed else None
    return _TF_TYPES.get(facts.kind, ""), shape


def lines_for(found: Finding, path: str, sample: features.Payloads) -> str | None:
    """`path` is Python source."""
    if found.compression not in (None, "gzip", "zlib") or found.extra_zlib_streams:
        return None
    option = f", compression_type={found.compression.upper()!r}" if found.compression else ""
    dataset = f"tf.data.TFRecordDataset({path}{option})"
    if not sample.are_examples or not sample.count:
        return f"import tensorflow as tf\ndata = {dataset}"
    lines = ["import tensorflow as tf", "spec = {"]
    if found.state == "unchecked" or (found.records and found.records.count > sample.count):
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
