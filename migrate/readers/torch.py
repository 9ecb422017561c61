"""Reads a torch checkpoint, with numpy arrays for its tensors. Several are records."""

from collections.abc import Iterator
from typing import Any

from fixdata.core.errors import InputError
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.torch import Checkpoint
from fixdata.formats.torch_file import Series
from fixdata.migrate.columns.grouping import STREAM
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.rebuild.builder import Rebuilder
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.storages import Storages


def read(layout: Checkpoint | Series, stored: Header | None, context: RebuildContext) -> Contents:
    if isinstance(layout, Checkpoint) and not context.reading.as_stream:
        return of_value(lambda: _value_of(layout, context))

    def records() -> Iterator[Any]:
        context.start_again()
        for checkpoint in layout.checkpoints() if isinstance(layout, Series) else [layout]:
            yield _value_of(checkpoint, context)
            context.strings.forget()

    return of_records(records, STREAM)


def _value_of(checkpoint: Checkpoint, context: RebuildContext) -> Any:
    if checkpoint.is_script:
        raise InputError(
            "This is a TorchScript model, which is code. Save its state_dict with torch."
        )
    pickles = checkpoint.pickles
    decoder = Decoder(pickles.source, Rebuilder(context, Storages(checkpoint, context)))
    return context.strings.settle(decoder.load(pickles.starts[0]))
