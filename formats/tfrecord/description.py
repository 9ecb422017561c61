"""A TFRecord file's features in words, and as the Python lines that parse them."""

from fixdata.core.words import counted, listed
from fixdata.formats.snippet import FileToLoad
from fixdata.formats.tfrecord import example, features

_TF_TYPES = {example.BYTES: "tf.string", example.FLOAT: "tf.float32", example.INT64: "tf.int64"}
TF_COMPRESSION = {None: "", "gzip": "GZIP", "zlib": "ZLIB"}


def summary(sample: features.Payloads, count: int | None) -> str:
    noun = {features.EVENT: "TensorBoard event", features.OPAQUE: "record"}.get(
        sample.message, f"tf.train.{sample.message} record"
    )
    how_many = f"{noun}s" if count is None else counted(count, noun)
    if not sample.are_examples:
        return how_many + (" of opaque bytes" if sample.message == features.OPAQUE else "")
    shown = []
    for name, facts in [*sorted(sample.features.items()), *sorted(sample.feature_lists.items())]:
        length = "" if facts.length == 1 else f"[{'...' if facts.length is None else facts.length}]"
        shown.append(f"{name} ({example.KIND_NAMES[facts.kind]}{length})")
    return f"{how_many}: {listed(shown, 24)}" if shown else how_many


def feature_spec(facts: features.FeatureFacts, records: int) -> tuple[str, list[int] | None]:
    """A feature's TensorFlow type, and its shape; None where that varies."""
    is_fixed = facts.seen == records and facts.length
    shape = ([] if facts.length == 1 else [facts.length or 0]) if is_fixed else None
    return _TF_TYPES.get(facts.kind, ""), shape


def lines_for(file: FileToLoad, sample: features.Payloads, count: int) -> str | None:
    compression = TF_COMPRESSION.get(file.codec.name if file.codec else None)
    if compression is None or file.has_extra_zlib_streams:
        return None
    option = f", compression_type={compression!r}" if compression else ""
    dataset = f"tf.data.TFRecordDataset({file.path}{option})"
    if not sample.are_examples or not sample.count:
        return f"import tensorflow as tf\ndata = {dataset}"
    lines = ["import tensorflow as tf", "spec = {"]
    if not file.is_fully_read or count > sample.count:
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
