"""What the repair of a cut pickle tells its owner. An empty path is the outermost value's."""

from collections.abc import Sequence

from fixdata.core.words import counted, shortened

_MOST_NAMED = 4


def _value(path: str) -> str:
    return f'"{shortened(path)}"' if path else "the top-level value"


def _the(noun: str, path: str) -> str:
    """`the list "log"`, or `the top-level list`."""
    return f'the {noun} "{shortened(path)}"' if path else f"the top-level {noun}"


def maybe_in_tuple(paths: Sequence[str]) -> str:
    named = [_value(path) for path in paths]
    if len(named) > _MOST_NAMED:
        hidden = len(named) - _MOST_NAMED + 1
        named = [*named[hidden:], f"one of the {hidden} values around them"]
    return f"If {' or '.join(named)} was part of a tuple, the rest of that tuple is gone."


def doubtful_items(path: str) -> str:
    return (
        f"Check the last items of {_value(path)}. The file ends too early to show whether "
        "they are whole items, or pieces of a larger one that was still being written."
    )


def maybe_empty_dict(path: str, key: object) -> str:
    return (
        f'Check "{shortened(path)}". It may have been an empty dict, with "{shortened(str(key))}" '
        "next to it and not inside it. The file ends too early to show which."
    )


def shorter_tuple(path: str, length: int) -> str:
    what = f'"{shortened(path)}"' if path else "The top-level value"
    return (
        f"{what} is a tuple that now has {counted(length, 'member')}. The file ends too early to "
        "show how many it had, or how they were grouped. Code that unpacks it may expect more."
    )


def fewer_rows(path: str, kept: int, total: int, row_noun: str) -> str:
    array = f'The array "{shortened(path)}"' if path else "The array"
    return f"{array} keeps {kept:,} of its {counted(total, row_noun)}."


def lost_maxlen(path: str) -> str:
    return f"If {_the('deque', path)} had a maximum length (maxlen), set it again: it is gone."


def lost_attributes(path: str) -> str:
    return (
        f"All items of {_the('OrderedDict', path)} are there. What was saved right after them, "
        "probably an attribute such as _metadata, may be incomplete."
    )


def unfit_object(class_name: str, path: str, gone: Sequence[str], is_sure_to_load: bool) -> str:
    """`gone` are phrases for what the object is known to have lost."""
    noun = class_name.rpartition(".")[2] or "object"
    lost = "may have lost its last attributes"
    if gone:
        lost = f"has lost {' and '.join(gone)}, and anything that was to be saved after that"
    sentence = (
        f"Do not use the result in place of the original: {_the(noun, path)} {lost}. "
        "You can still take out the data that is left in it."
    )
    if not is_sure_to_load:
        sentence += " If its class refuses to load it, fixdata.load reads it without the class."
    return sentence


def object_left_out(class_name: str, path: str) -> str:
    noun = class_name.rpartition(".")[2] or "object"
    return f"{_the(noun, path)} is only partly there, and such an object may not load at all"


def array_without_shape(size: int, start: int) -> str:
    return (
        "an array's shape and type of number were to be saved after its data, and are gone. "
        f"If you know them, numpy.frombuffer can read the {counted(size, 'byte')} of data that "
        f"start at byte {start:,}"
    )
