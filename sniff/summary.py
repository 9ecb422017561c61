"""One line on what a file holds."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from fixdata.core.words import counted, listed
from fixdata.sniff.finding import Finding

if TYPE_CHECKING:
    from fixdata.formats.npy import Arrays
    from fixdata.formats.pickles.stream import Pickles
    from fixdata.formats.tfrecord.features import Payloads

_ALL_RECORDS_UP_TO, _SAMPLED_RECORDS = 20_000, 1000
_MOST_NAMED = 8


def sample_of(found: Finding) -> Payloads | None:
    """Of a TFRecord file's features."""
    if (records := found.records) is None:
        return None
    from fixdata.formats.tfrecord import features

    if records.count <= _ALL_RECORDS_UP_TO:
        return features.of_all(records)
    return features.inspect(records.blocks(_SAMPLED_RECORDS))


def summarize(found: Finding, sample: Payloads | None) -> str:
    if found.inner:
        return f"bytes that hold a pickle: {_of_pickles(found.inner)}"
    if found.stream:
        return _of_pickles(found.stream)
    if found.records and sample:
        return _of_records(None if found.state == "unchecked" else found.records.count, sample)
    if found.arrays:
        return _of_arrays(found.arrays)
    if found.members:
        layouts = found.members.layouts
        shown = [f"{key}: {array}" for key, array in islice(layouts.items(), _MOST_NAMED)]
        return listed(shown, total=len(layouts)) or "no whole array"
    if checkpoint := found.checkpoint:
        kind = "TorchScript model" if checkpoint.is_script else _of_pickles(checkpoint.pickles)
        return f"{kind}; {counted(len(checkpoint.storages), 'tensor storage')}"
    return found.summary


def _of_pickles(pickles: Pickles) -> str:
    import fixdata.sniff.pickle_summary as pickle_summary

    return pickle_summary.of_pickles(pickles)


def _of_arrays(arrays: Arrays) -> str:
    if arrays.first is None:
        return "no readable header"
    first = str(arrays.first.layout)
    walk = arrays.objects.first if arrays.objects else None
    if walk is not None and arrays.first.layout.shape == ():
        from fixdata.sniff.pickle_summary import of_wrapped_object

        if held := of_wrapped_object(walk):
            first += f" that holds a {held}"
    return first if arrays.count < 2 else f"{arrays.count:,} arrays in a row; the first: {first}"


def _of_records(count: int | None, sample: Payloads) -> str:
    from fixdata.formats.tfrecord import example, features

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
