"""What the records of a TFRecord file hold, and which features always have which length."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fixdata.formats.tfrecord import example
from fixdata.formats.tfrecord.columns import Columns, IrregularError

EXAMPLE, SEQUENCE_EXAMPLE, EVENT, OPAQUE = "Example", "SequenceExample", "Event", "opaque"
_WALL_TIME_TAG = b"\x09"  # the first field of a TensorBoard event
# Some bytes of a file, and where each payload in them starts and ends: start, end, start, end...
Block = tuple[bytes, Sequence[int]]


def payloads_of(block: Block) -> list[bytes]:
    data, spans = block
    return [data[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)]


@dataclass
class FeatureFacts:
    """What has been seen of one feature, over many records."""

    kinds: set[int] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)  # one, or some of the many
    byte_lengths: set[int] = field(default_factory=set)  # likewise, of the values of bytes
    seen: int = 0

    def add(self, feature: example.Feature) -> None:
        kind, values = feature
        self.seen += 1
        if kind != example.NO_KIND:
            self.kinds.add(kind)
        if len(self.lengths) < 2:
            self.lengths.add(example.length_of(feature))
        if kind == example.BYTES and len(self.byte_lengths) < 2:
            self.byte_lengths.update(map(len, values))

    def merge(self, other: FeatureFacts) -> None:
        self.seen += other.seen
        self.kinds |= other.kinds
        for ours, theirs in (self.lengths, other.lengths), (self.byte_lengths, other.byte_lengths):
            if len(ours) < 2:
                ours |= theirs

    @property
    def kind(self) -> int:
        """NO_KIND if it has none, or several."""
        return next(iter(self.kinds)) if len(self.kinds) == 1 else example.NO_KIND

    @property
    def length(self) -> int | None:
        return next(iter(self.lengths)) if len(self.lengths) == 1 else None


@dataclass
class Payloads:
    """What has been seen of the payloads of many records."""

    message: str = EXAMPLE
    count: int = 0
    are_regular: bool = True  # `Columns` can read them all
    features: dict[str, FeatureFacts] = field(default_factory=dict)
    feature_lists: dict[str, FeatureFacts] = field(default_factory=dict)

    @property
    def are_examples(self) -> bool:
        return self.message in (EXAMPLE, SEQUENCE_EXAMPLE)


def joined(parts: list[Payloads]) -> Payloads:
    """The facts of several files of tf.train.Example records, taken together."""
    found = Payloads(are_regular=all(part.are_regular for part in parts))
    for part in parts:
        found.count += part.count
        for name, facts in part.features.items():
            _facts(found.features, name).merge(facts)
    return found


def inspect(blocks: Iterable[Block]) -> Payloads:
    found = Payloads()
    for block in blocks:
        if not _add_columns(found, block):
            for payload in payloads_of(block):
                if not _add_record(found, payload):
                    is_event = payload[:1] == _WALL_TIME_TAG and b"brain.Event:" in payload[:40]
                    return Payloads(EVENT if is_event else OPAQUE)
    if found.count and not found.features and not found.feature_lists:
        return Payloads(OPAQUE)  # an empty payload parses as anything
    return found


def _add_columns(found: Payloads, block: Block) -> bool:
    gathered = Columns(keep=False)
    try:
        gathered.add(*block)
    except (IrregularError, example.NotAnExampleError):
        found.are_regular = False
        return False
    found.count += gathered.count
    for column in gathered.columns:
        lengths, sizes = column.lengths, column.byte_lengths
        facts = FeatureFacts(column.kinds, lengths.samples, sizes.samples, lengths.count)
        _facts(found.features, column.name).merge(facts)
    return True


def _add_record(found: Payloads, payload: bytes) -> bool:
    try:
        features, lists = example.parse(payload)
    except example.NotAnExampleError:
        return False
    found.count += 1
    for name, feature in features.items():
        _facts(found.features, name).add(feature)
    if lists is not None:
        found.message = SEQUENCE_EXAMPLE
        for name, steps in lists.items():
            facts = _facts(found.feature_lists, name)
            for feature in steps:
                facts.add(feature)
    return True


def _facts(known: dict[str, FeatureFacts], name: str) -> FeatureFacts:
    if name not in known:
        known[name] = FeatureFacts()
    return known[name]
