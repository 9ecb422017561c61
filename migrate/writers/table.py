"""Every target that `migrate` can write, as one row each, and the options that pick one."""

from dataclasses import dataclass
from typing import NamedTuple

from fixdata.core.compression import CODECS, Codec
from fixdata.core.errors import UsageError
from fixdata.formats import registry


class Target(NamedTuple):
    format: str  # its name in the registry
    # `module:name` of what makes a Writer from (contents, writing, losses). See base.py.
    writer: str
    codecs: tuple[str, ...] = tuple(CODECS)  # what --compress may name
    compresses_inside: bool = False  # the writer compresses parts, and the file is not wrapped
    is_pickle: bool = False  # it takes a --protocol, and objects of any class
    has_end: bool = True  # without one, a file that is cut between two records looks whole
    copies_records: bool = False  # from an input of its own format, without decoding them
    advice: str = ""  # for a value that comes back changed, in place of "--to pickle keeps it"

    @property
    def extension(self) -> str:
        return registry.named(self.format).extensions[0]


_HERE = "fixdata.migrate.writers"
_OTHER_PROTOCOL = "Try another --protocol"
# By the name that --to takes.
TARGETS = {
    "pickle": Target("pickle", f"{_HERE}.pickles:writer", is_pickle=True, advice=_OTHER_PROTOCOL),
    "pickle-stream": Target(
        "pickle", f"{_HERE}.pickles:PickleStream", is_pickle=True, advice=_OTHER_PROTOCOL
    ),
    "joblib": Target(
        "joblib", f"{_HERE}.pickles:writer", registry.named("joblib").codecs, is_pickle=True
    ),
    "npy": Target("npy", f"{_HERE}.arrays:Npy"),
    "npz": Target("npz", f"{_HERE}.arrays:Npz", ("zlib", "gzip"), compresses_inside=True),
    "safetensors": Target("safetensors", f"{_HERE}.arrays:Safetensors", codecs=()),
    "tfrecord": Target(
        "tfrecord",
        f"{_HERE}.tfrecord:writer",
        registry.named("tfrecord").codecs,
        has_end=False,
        copies_records=True,
    ),
    "parquet": Target(
        "parquet", f"{_HERE}.parquet:writer", ("gzip", "lz4", "zstd"), compresses_inside=True
    ),
    "jsonl": Target("jsonl", f"{_HERE}.jsonl:JsonLines", has_end=False),
}


@dataclass(frozen=True)
class Writing:
    """The options that say how outputs are written."""

    to: str
    protocol: int | None = None
    compress: str | None = None
    shard_size: int | None = None
    allow_lossy: bool = False

    def __post_init__(self) -> None:
        if self.to not in TARGETS:
            raise UsageError(f"--to must be one of {', '.join(TARGETS)}; not {self.to}.")
        if self.protocol is not None and not self.target.is_pickle:
            raise UsageError(f"--protocol is for pickles, and {self.to} has none.")
        if self.protocol not in (None, *range(6)):
            raise UsageError("--protocol must be from 0 to 5.")
        allowed = self.target.codecs
        if self.compress is not None and self.compress not in allowed:
            choice = f"Choose from {', '.join(allowed)}." if allowed else "It has no compression."
            raise UsageError(f"A reader of {self.to} cannot open {self.compress}. {choice}")

    @property
    def target(self) -> Target:
        return TARGETS[self.to]

    @property
    def wrapping(self) -> Codec | None:
        """The codec that the whole file goes through."""
        return None if self.target.compresses_inside else CODECS.get(self.compress or "")

    @property
    def extension(self) -> str:
        if self.wrapping is None or registry.named(self.target.format).detects_codec:
            return self.target.extension
        return self.target.extension + self.wrapping.extension
