r"""A bytes value in a pickle, whole or torn (cut short). It may hold another pickle.

The value b"\xff" is `C\x01\xff` from protocol 3 on, and `S'\xff'\n` or `U\x01\xff` in Python 2.
Below protocol 3, Python 3 writes it as text, in a call of `_codecs.encode("\xff", "latin1")`.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fixdata.core.source import Joined, Source, spool
from fixdata.formats.pickles import names, stream
from fixdata.formats.pickles.opcodes import BY_CODE, CODE, Argument, Kind, Opcode
from fixdata.formats.pickles.view import View
from fixdata.formats.pickles.walk import Entry, Walk

_PICKLE_START = re.compile(
    rb"\x80[\x02-\x05]|\(*(\([ld]p[01]\n|[\]}]q[\x00\x01]|c[\w.]+\n\w+\n[pq])"
)
_CONTAINERS = (Kind.LIST, Kind.DICT)
# An escape such as \xff that the end of a chunk cuts in two.
_SPLIT_ESCAPE = re.compile(rb"(?<!\\)(?:\\\\)*(\\(?:x[0-9a-f]?)?)\Z")


@dataclass(frozen=True)
class BytesValue:
    opcode: Opcode
    at: int  # where the opcode is
    argument: Source  # the bytes as they are written
    is_torn: bool
    follows_mark: bool = False  # the arguments of `_codecs.encode` begin with a MARK

    @property
    def is_text(self) -> bool:
        return self.opcode.kind == Kind.TEXT

    @property
    def is_line(self) -> bool:
        return self.opcode.argument is Argument.LINES

    @property
    def is_verbatim(self) -> bool:
        """Whether the file holds the very bytes, neither escaped nor encoded."""
        return not self.is_text and not self.is_line

    def contents(self) -> Source:
        return self.argument if self.is_verbatim else spool(self._decoded(self.argument))

    def pickles(self) -> stream.Pickles | None:
        """The pickles in it, if it begins like one."""
        if not _PICKLE_START.match(b"".join(self._decoded(self.argument.slice(0, 512)))):
            return None
        return stream.survey(self.contents())

    def _decoded(self, argument: Source) -> Iterator[bytes]:
        """The contents in chunks, up to anything that cannot be decoded."""
        try:
            if self.is_text:
                encoding = "raw-unicode-escape" if self.is_line else "utf-8"
                decoder = codecs.getincrementaldecoder(encoding)()
                for chunk in argument.chunks():
                    yield decoder.decode(chunk).encode("latin1")
            elif self.is_line:
                held = b""
                for chunk in argument.slice(1, argument.size - (not self.is_torn)).chunks():
                    data = held + chunk
                    split = _SPLIT_ESCAPE.search(data, len(data[:-4].rstrip(b"\\")))
                    end = split.start(1) if split else len(data)
                    held = data[end:]
                    yield codecs.escape_decode(data[:end])[0]
            else:
                yield from argument.chunks()
        except ValueError:
            return

    def with_contents(self, contents: Source) -> Source:
        """The opcodes, from `at` on, of a value like this one that holds `contents`."""
        opcode = self.opcode
        argument = contents if self.is_verbatim else spool(map(self._encoded, contents.chunks()))
        pieces: list[Source | bytes]
        if self.is_line:
            quote = b"" if self.is_text else b"'"
            pieces = [opcode.code + quote, argument, quote + b"\n"]
        else:
            if argument.size >= 256**opcode.width:  # closing opcodes made it outgrow one byte
                opcode = BY_CODE[CODE[opcode.name.removeprefix("SHORT_")][0]]
            pieces = [opcode.code + argument.size.to_bytes(opcode.width, "little"), argument]
        if self.is_text:
            pieces.append(b"Vlatin1\n" if self.is_line else b"X\x06\0\0\0latin1")
        return Joined(pieces)

    def _encoded(self, chunk: bytes) -> bytes:
        if not self.is_text:
            return codecs.escape_encode(chunk)[0]
        if self.is_line:
            return re.sub(rb"[\\\0\n\r\x1a]", lambda found: b"\\u%04x" % found[0][0], chunk)
        return chunk.decode("latin1").encode()


def starting_at(walk: Walk, at: int, as_text: bool = False) -> BytesValue | None:
    """The value whose opcode is at `at`, as far as the walk's limit lets it be read."""
    opcode = BY_CODE.get(int.from_bytes(walk.reader.read(at, min(at + 1, walk.limit))))
    if opcode is None or opcode.kind not in ((Kind.TEXT,) if as_text else (Kind.BYTES, Kind.STR2)):
        return None
    _, start, end = walk.reader.span(at)
    is_torn = not 0 <= end <= walk.limit
    argument = walk.reader.source.slice(start, walk.limit if is_torn else end)
    return BytesValue(opcode, at, argument, is_torn)


def encoded_after(walk: Walk, encode: Entry) -> BytesValue | None:
    """The text that follows the global `_codecs.encode`."""
    is_marked = walk.reader.read(encode.end, encode.end + 1) == CODE["MARK"]
    text = starting_at(walk, encode.end + is_marked, as_text=True)
    return text and replace(text, follows_mark=is_marked)


def sole_value(walk: Walk) -> BytesValue | None:
    """The bytes value that is all that a whole or cut pickle holds, if that is so."""
    stack = walk.stack
    if not stack:
        return starting_at(walk, walk.position)
    if stack[0].kind in _CONTAINERS:
        return None
    view = View(walk)
    if view.name(stack[0]) == names.ENCODE:
        called = view.parts(stack[0]).operands if stack[0].kind == Kind.CALL else stack
        return encoded_after(walk, called[0]) if called else None
    return starting_at(walk, stack[0].start) if len(stack) == 1 else None
