"""TFRecord files as a tf.data.Dataset, with the feature spec inferred."""

from __future__ import annotations

import logging
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from fixdata.api import Path
from fixdata.batch.arguments import Argument
from fixdata.core.commands import migrate_command
from fixdata.core.errors import DamagedError, Error, InputError, UsageError
from fixdata.core.paths import is_remote, local_path
from fixdata.core.words import shortened
from fixdata.formats import registry
from fixdata.formats.tfrecord import example, features
from fixdata.formats.tfrecord.description import TF_COMPRESSION, feature_spec
from fixdata.formats.tfrecord.stream import Records
from fixdata.jobs import job
from fixdata.jobs.bystanders import is_ruined_shard
from fixdata.jobs.keywords import names_keywords
from fixdata.jobs.settings import Settings, limits_from
from fixdata.sniff import advice
from fixdata.sniff.finding import Finding

if TYPE_CHECKING:
    import tensorflow as tf


@names_keywords
def dataset(paths: Path | Iterable[Path], **limits: int) -> tf.data.Dataset:
    """The records of TFRecord files, each as a dict of tensors.

    `paths` are files, folders and globs. Every record is checked first, and the feature spec fits
    them all: a feature that always has one value is a scalar, one of a fixed length is a vector,
    and any other is a `tf.SparseTensor`.

    >>> fixdata.save([{"x": [0.5, 1.5], "label": 1}], scratch / "train.tfrecord")
    >>> fixdata.dataset(scratch / "train.tfrecord").element_spec["x"]
    TensorSpec(shape=(2,), dtype=tf.float32, name=None)
    """
    named = [os.fspath(one) for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not named:
        raise UsageError("dataset needs at least one path.")
    for url in filter(is_remote, named):
        raise UsageError(
            f"dataset takes local paths, not {url}, since TensorFlow opens the files itself. "
            "Copy them here first, or use fixdata.records."
        )
    settings = Settings(limits_from(limits))
    try:
        import tensorflow as tf
    except ImportError as error:
        raise Error("dataset needs TensorFlow. To install it: pip install tensorflow") from error

    files: list[tuple[str, str]] = []
    with closing(_blocks(named, settings, files)) as blocks:
        found = features.inspect(blocks)
    if not files:
        raise InputError(f"There is no TFRecord file in {', '.join(named)}.")
    if not found.are_examples:
        raise InputError(
            f"{files[-1][0]}: The records are not tf.train.Example messages with features. "
            "tf.data.TFRecordDataset gives their bytes."
        )
    spec = _spec(tf, found.features, found.count)
    lists = _spec(tf, found.feature_lists, None)
    if not spec and not lists:
        raise InputError("No feature in these records has a value.")

    def parse(record: Any) -> dict[str, Any]:
        if not lists:
            return dict(tf.io.parse_single_example(record, spec))
        context, steps = tf.io.parse_single_sequence_example(record, spec, lists)
        keys = {name: f"feature_lists/{name}" if name in spec else name for name in steps}
        return {**context, **{keys[name]: value for name, value in steps.items()}}

    # Absolute, because they are opened later, when the working folder may be another.
    names = [os.fsencode(os.path.abspath(local_path(path))) for path, _ in files]
    each_file = tf.data.Dataset.from_tensor_slices((names, [codec for _, codec in files]))
    records = each_file.flat_map(tf.data.TFRecordDataset)
    parsed = records.map(tf.autograph.experimental.do_not_convert(parse), tf.data.AUTOTUNE)
    return parsed.apply(tf.data.experimental.assert_cardinality(found.count))


def _blocks(
    paths: Sequence[str], settings: Settings, files: list[tuple[str, str]]
) -> Generator[features.Block]:
    """Holds one file open at a time, and adds each to `files` with its compression."""
    from fixdata.batch.find import find_once

    for one in find_once([Argument(path) for path in paths], ()):
        known = job.ReportDraft(one.path)
        try:
            with job.reporting(known, settings), ExitStack() as stack:
                if one.failure:
                    raise one.failure
                found = job.examined(stack, known)
                if one.in_folder and not _may_be_a_shard(found, one.path):
                    continue
                records = _usable_records(found, one.path)
                if one.warning:
                    logging.getLogger("fixdata").warning(one.warning)
                files.append((one.path, TF_COMPRESSION[found.compression]))
                yield from records.blocks()
        except Error as error:
            error.args = (f"{one.path}: {error}",)
            raise


def _may_be_a_shard(found: Finding, path: str) -> bool:
    if is_ruined_shard(path, found) or (found.is_damaged and not found.format.finds_damage):
        return True
    return Records.format in (found.layout.format, registry.suggested_format(path))


def _usable_records(found: Finding, path: str) -> Records:
    if found.is_damaged:
        raise DamagedError(f"{advice.damage_sentence(found)} {advice.after_damage(found, path)}")
    layout, convert = found.layout, f"To convert it, run: {migrate_command(path, '.tfrecord')}"
    if found.state == "no-data":
        raise InputError(layout.explanation)
    if not isinstance(layout, Records):
        raise InputError(f"This is not a TFRecord file. {layout.explanation or convert}")
    is_readable = found.compression in TF_COMPRESSION and len(found.codecs) < 2
    if not is_readable or found.has_extra_zlib_streams:
        raise InputError(f"TensorFlow cannot unpack this file. {convert}")
    return layout


def _spec(tf: Any, known: dict[str, features.FeatureFacts], records: int | None) -> dict[str, Any]:
    """Without a number of `records`, no feature has a fixed length."""
    spec = {}
    for name, facts in sorted(known.items()):
        if len(facts.kinds) > 1:
            kinds = " and ".join(example.KIND_NAMES[kind] for kind in sorted(facts.kinds))
            raise InputError(f"The feature {shortened(name)} is {kinds}, so no one spec fits.")
        kind, shape = feature_spec(facts, records or 0)
        if kind:
            dtype = getattr(tf, kind.removeprefix("tf."))
            is_fixed = records is not None and shape is not None
            spec[name] = (
                tf.io.FixedLenFeature(shape, dtype) if is_fixed else tf.io.VarLenFeature(dtype)
            )
    return spec
