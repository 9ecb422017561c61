"""How files begin. These stand apart, so that a format is imported only for a file that has it."""

import re

NPY = b"\x93NUMPY"
ZIP_MEMBER, ZIP_END = b"PK\3\4", b"PK\5\6"
_TORCH_NUMBER = 0x1950A86A20F9469CFC6C
LEGACY_TORCH = re.compile(
    rb"(\x80.(\x95.{8})?\x8a\x0a%s|L%dL?\n)\."
    % (re.escape(_TORCH_NUMBER.to_bytes(10, "little")), _TORCH_NUMBER),
    re.DOTALL,
)
