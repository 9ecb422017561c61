"""The Arrow arrays behind pandas' string and Arrow columns. Only flat types are rebuilt."""

from __future__ import annotations

from typing import Any

from fixdata.migrate.rebuild.extras import UnsupportedError, class_of, unsupported
from fixdata.migrate.rebuild.workshop import Workshop, expect
from fixdata.migrate.rebuild.zones import zone_named

_ALIASES = frozenset(
    [
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
        *("bool", "halffloat", "float", "double", "date32[day]", "date64[ms]"),
        *("string", "large_string", "binary", "large_binary"),
        *("time32[s]", "time32[ms]", "time64[us]", "time64[ns]"),
        *(f"duration[{unit}]" for unit in ("s", "ms", "us", "ns")),
    ]
)


def type_named(alias: str) -> Any:
    import pyarrow as pa

    if alias not in _ALIASES:
        raise UnsupportedError(f"the Arrow type {alias[:60]}")
    return pa.type_for_alias(alias)


def _type(shop: Workshop, kind: Any) -> Any:
    import pyarrow as pa

    match class_of(kind, "pyarrow"):
        case "type_for_alias":
            return type_named(shop.text(kind.args[0]))
        case "decimal128":
            return pa.decimal128(*kind.args)
        case "timestamp":
            unit, zone = kind.args
            if zone is not None:
                zone_named(zone)
            return pa.timestamp(unit, zone)
    raise unsupported(kind)


def _buffer(shop: Workshop, buffer: Any) -> Any:
    import pyarrow as pa

    if buffer is None:
        return None
    expect(class_of(buffer, "pyarrow") == "py_buffer", "its data is not an Arrow buffer")
    data = shop.raw(buffer.args[0])
    shop.spend(len(data))
    return pa.py_buffer(bytes(data))  # a bytearray could change after it was validated


def _chunk(shop: Workshop, array: Any) -> Any:
    import pyarrow as pa

    if class_of(array, "pyarrow") != "_restore_array":
        raise unsupported(array)
    kind, length, _, offset, buffers, *_ = array.args[0]
    kind = _type(shop, kind)
    expect(all(type(n) is int and 0 <= n < 1 << 48 for n in (length, offset)), "a bad length")
    expect(len(buffers) == kind.num_buffers, "it has the wrong number of Arrow buffers")
    held = [_buffer(shop, buffer) for buffer in buffers]
    made = pa.Array.from_buffers(kind, length, held, offset=offset)
    made.validate(full=True)
    return made


def chunks_of(shop: Workshop, array: Any) -> Any:
    """A validated ChunkedArray."""
    import pyarrow as pa

    if class_of(array, "pyarrow") != "chunked_array":
        return pa.chunked_array([_chunk(shop, array)])
    chunks, kind = array.args
    shop.spend(256 * len(chunks))
    return pa.chunked_array([_chunk(shop, chunk) for chunk in chunks], _type(shop, kind))
