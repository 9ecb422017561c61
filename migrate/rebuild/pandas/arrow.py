"""The Arrow arrays behind pandas' string and Arrow columns. Only flat types are rebuilt."""

from typing import Any

import pyarrow as pa

from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError, expect
from fixdata.migrate.rebuild.optional import class_of, unsupported
from fixdata.migrate.rebuild.pandas.zones import zone_named

_ALIASES = {
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("bool", "halffloat", "float", "double", "date32[day]", "date64[ms]"),
    *("string", "large_string", "binary", "large_binary"),
    *("time32[s]", "time32[ms]", "time64[us]", "time64[ns]"),
    *(f"duration[{unit}]" for unit in ("s", "ms", "us", "ns")),
}


def type_named(alias: str) -> Any:
    if alias not in _ALIASES:
        raise UnsupportedError(f"the Arrow type {alias[:60]}")
    return pa.type_for_alias(alias)


def _type(context: RebuildContext, kind: Any) -> Any:
    match class_of(kind, "pyarrow"):
        case "type_for_alias":
            return type_named(context.text(kind.args[0]))
        case "decimal128":
            return pa.decimal128(*kind.args)
        case "timestamp":
            unit, zone = kind.args
            if zone is not None:
                zone_named(zone)
            return pa.timestamp(unit, zone)
    raise unsupported(kind)


def _buffer(context: RebuildContext, buffer: Any) -> Any:
    if buffer is None:
        return None
    expect(class_of(buffer, "pyarrow") == "py_buffer", "its data is not an Arrow buffer")
    data = context.raw(buffer.args[0])
    context.spend(len(data))
    return pa.py_buffer(bytes(data))  # a bytearray could change after it was validated


def _chunk(context: RebuildContext, array: Any) -> Any:
    if class_of(array, "pyarrow") != "_restore_array":
        raise unsupported(array)
    kind, length, _, offset, buffers, *_ = array.args[0]
    kind = _type(context, kind)
    expect(all(type(n) is int and 0 <= n < 1 << 48 for n in (length, offset)), "a bad length")
    expect(len(buffers) == kind.num_buffers, "it has the wrong number of Arrow buffers")
    held = [_buffer(context, buffer) for buffer in buffers]
    made = pa.Array.from_buffers(kind, length, held, offset=offset)
    made.validate(full=True)
    return made


def chunks_of(context: RebuildContext, array: Any) -> Any:
    """Builds and validates the ChunkedArray that a Placeholder stands for."""
    if class_of(array, "pyarrow") != "chunked_array":
        return pa.chunked_array([_chunk(context, array)])
    chunks, kind = array.args
    context.spend(256 * len(chunks))
    return pa.chunked_array([_chunk(context, chunk) for chunk in chunks], _type(context, kind))
