"""What the records of a TFRecord file hold, and which features always have which length."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from fixdata.formats.tfrecord import example

EXAMPLE, SEQUENCE_EXAMPLE, EVENT, OPAQUE = "Example", "SequenceExample", "Event", "opaque"
_WALL_TIME_TAG = b"\x09"


@dataclass
class FeatureFacts:
    kinds: set[int] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)  # no more than two are kept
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

    @property
    def kind(self) -> int:
        """NO_KIND if it has none, or several."""
        return next(iter(self.kinds)) if len(self.kinds) == 1 else example.NO_KIND

    @property
    def length(self) -> int | None:
        return next(iter(self.lengths)) if len(self.lengths) == 1 else None


@dataclass
class Payloads:
    message: str = EXAMPLE
    count: int = 0
    features: dict[str, FeatureFacts] = field(default_factory=dict)
    feature_lists: dict[str, FeatureFacts] = field(default_factory=dict)

    @property
    def are_examples(self) -> bool:
        return self.message in (EXAMPLE, SEQUENCE_EXAMPLE)


def inspect(payloads: Iterable[bytes]) -> Payloads:
    found = Payloads()
    for payload in payloads:
        try:
            features, lists = example.parse(payload)
        except example.NotAnExampleError:
            is_event = payload.startswith(_WALL_TIME_TAG) and b"brain.Event:" in payload[:40]
            return Payloads(EVENT if is_event else OPAQUE)
        found.count += 1
        for name, feature in features.items():
            _facts(found.features, name).add(feature)
        if lists is not None:
            found.message = SEQUENCE_EXAMPLE
            for name, steps in lists.items():
                facts = _facts(found.feature_lists, name)
                for feature in steps:
                    facts.add(feature)
    if found.count and not found.features and not found.feature_lists:
        return Payloads(OPAQUE)  # an empty payload parses as anything
    return found


def _facts(known: dict[str, FeatureFacts], name: str) -> FeatureFacts:
    if name not in known:
        known[name] = FeatureFacts()
    return known[name]
