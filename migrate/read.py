"""From a Finding to Contents, for every source format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from fixdata.formats import extensions, npy, npz, places
from fixdata.formats.errors import DamagedError, InputError
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.tfrecord.stream import Records
from fixdata.formats.torch import Checkpoint
from fixdata.migrate import features, schema
from fixdata.migrate.contents import Contents, of_records, of_value, selected
from fixdata.migrate.forms.grouping import STREAM
from fixdata.migrate.forms.leaves import Header
from fixdata.migrate.options import Reading
from fixdata.migrate.rebuild.builder import Rebuilder
from fixdata.migrate.rebuild.tensors import Storages
from fixdata.migrate.rebuild.workshop import Workshop
from fixdata.migrate.rebuild.wrappers import read_array
from fixdata.migrate.targets import arrays, examples, jsonl
from fixdata.repair.mended import Choices, Mended
from fixdata.sniff import advice
from fixdata.sniff.examine import examine
from fixdata.sniff.finding import Finding

_LARGE_PICKLE = 1 << 24


@dataclass
class Opened:
    contents: Contents
    mended: Mended | None = None
    side_files: list[str] = field(default_factory=list)  # filled as they are read


def is_json_lines(found: Finding, path: str) -> bool:
    return found.format in ("json", "text") and (
        extensions.suggested_format(path) == "jsonl" or places.is_file(path + schema.SUFFIX)
    )


def open_contents(
    found: Finding, path: str, reading: Reading, choices: Choices | None = None
) -> Opened:
    """Refuses a damaged input unless asked to salvage it."""
    mended, stored = None, schema.beside(path)
    if found.is_damaged and found.layout is not None:
        if not reading.salvage:
            raise DamagedError(
                f"{advice.damage_sentence(found)} Add --salvage to go on with what is complete, "
                f"or run: {advice.command('repair', path)}"
            )
        from fixdata.repair.mend import mend

        mended = mend(found, choices or Choices())
        was_stream = isinstance(found.layout, Pickles) and _is_stream(found.layout)
        found = examine(mended.source)
        if found.state != "intact":
            raise DamagedError("What is complete in the file does not make a valid file.")
        if found.format in ("npy", "npz") and mended.partial:
            stored = None  # it describes arrays of other lengths
        reading = replace(reading, as_stream=was_stream)
    elif found.is_damaged:
        raise DamagedError(f"{advice.damage_sentence(found)} {found.advice}")
    shop = Workshop(reading, found.source.size, places.split(path)[0])
    name = "jsonl" if is_json_lines(found, path) else found.format
    contents = contents_of(found, name, stored, shop)
    if reading.select:
        contents = selected(contents, reading.select)
    return Opened(contents, mended, shop.side_files)


def _is_stream(damaged: Pickles) -> bool:
    """One whole pickle and then junk is not a stream; one and the start of another is."""
    second = damaged.last_broken
    return damaged.count > 1 or (damaged.count == 1 and second is not None and second.steps > 2)


def contents_of(found: Finding, name: str, stored: Header | None, shop: Workshop) -> Contents:
    layout, reading = found.layout, shop.reading
    stored = stored if stored and stored.get("format") == name else None
    if reading.decode and (name != "tfrecord" or stored):
        shop.warn("--decode was not used: it is for TFRecord files without a schema.")
    match layout:
        case Pickles():
            contents = _of_pickles(found.inner or layout, shop)
            contents.wrapped = found.inner is not None and not contents.is_lazy
        case Records():
            contents = (
                examples.read(layout, stored, reading) if stored else features.read(layout, reading)
            )
            contents.payloads, contents.schema = layout, stored
        case npy.Arrays():
            contents = _of_arrays(layout, stored, shop)
        case npz.Members():
            stored = schema.loads(layout.archive.comment) or stored
            contents = of_value(lambda: _members(layout, stored, shop))
        case Checkpoint():
            contents = of_value(lambda: _checkpoint(layout, shop))
        case None if name == "safetensors":
            contents = of_value(lambda: arrays.read_safetensors(found.source, reading.for_caller))
        case None if name == "parquet":
            from fixdata.migrate.targets import parquet_reader

            contents = parquet_reader.read(found.source, reading)
        case None if name == "jsonl":
            contents = jsonl.read(found.source, stored, reading)
        case None:
            raise InputError(found.advice)
    contents.notes.append(lambda: _notes(shop))
    return contents


def _notes(shop: Workshop) -> list[str]:
    notes = list(shop.warnings)
    if shop.strings.left_as_bytes:
        notes.append(
            f"Some Python 2 strings are not {shop.reading.encoding or 'UTF-8'}, so they and the "
            "others in their list or column became bytes. If they are text, name its --encoding, "
            "such as latin1 or cp932."
        )
    if shop.reading.rename and not shop.renamed:
        notes.append("--rename changed nothing: the file has none of those names.")
    return notes


def _of_pickles(pickles: Pickles, shop: Workshop) -> Contents:
    def values(settled: bool = True) -> Iterator[Any]:
        decoder = Decoder(pickles.source, Rebuilder(shop), pickles.last_reference)
        shop.start_again()
        for start in pickles.starts:
            value = decoder.load(start)
            if not pickles.shared_memo:
                decoder.forget()
            if settled:
                value = shop.strings.settle(value)
                if not pickles.shared_memo:
                    shop.strings.forget()
            yield value

    if pickles.count == 1 and not shop.reading.as_stream:
        is_large = pickles.source.size >= _LARGE_PICKLE and not pickles.has_joblib_arrays
        return of_value(lambda: next(values()), is_large)
    if pickles.has_wide_str2 or pickles.shared_memo:  # a column runs across the pickles
        whole = of_value(lambda: shop.strings.settle(list(values(settled=False))))
        contents = of_records(lambda: iter(whole.value()), STREAM)
    else:
        contents = of_records(values, STREAM)
    contents.shared_memo = pickles.shared_memo
    return contents


def _array(found: npy.Arrays, start: int, shop: Workshop) -> Any:
    return shop.strings.settle(read_array(shop, Decoder(found.source, Rebuilder(shop)), start))


def _of_arrays(found: npy.Arrays, stored: Header | None, shop: Workshop) -> Contents:
    def each() -> Iterator[Any]:
        shop.start_again()
        return (_array(found, start, shop) for start in found.starts)

    def only() -> Any:
        array = next(each())
        if stored:
            return arrays.restore(stored, {str(stored.get("name")): array}, shop.reading.for_caller)
        return _unwrapped(array)

    return of_value(only) if found.count == 1 else of_records(each)


def _unwrapped(array: Any) -> Any:
    """numpy.save puts a dict, or any other object, in an array without dimensions."""
    is_wrapper = getattr(array, "shape", None) == () and array.dtype == object
    return array.item() if is_wrapper else array


def _members(found: npz.Members, stored: Header | None, shop: Workshop) -> Any:
    members: dict[str, Any] = {}
    for member in found.whole:
        source = member.open()
        shop.earn(source.size)
        if member.name.endswith(npz.SUFFIX):
            surveyed = npy.survey(source)
            held = [_array(surveyed, start, shop) for start in surveyed.starts]
            members[npz.key_of(member)] = held[0] if len(held) == 1 else held
        elif not member.name.endswith("/"):
            members[member.name] = bytes(source.contents())
    return arrays.restore(stored, members, shop.reading.for_caller) if stored else members


def _checkpoint(found: Checkpoint, shop: Workshop) -> Any:
    if found.is_script:
        raise InputError(
            "This is a TorchScript model, which is code. Save its state_dict with torch."
        )
    decoder = Decoder(found.pickles.source, Rebuilder(shop, Storages(found, shop)))
    return shop.strings.settle(decoder.load(found.pickles.starts[0]))
