"""Reads a torch checkpoint, with numpy arrays for its tensors."""

from typing import Any

from fixdata.core.errors import InputError
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.torch import Checkpoint
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.rebuild.builder import Rebuilder
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.storages import Storages


def read(layout: Checkpoint, stored: Header | None, context: RebuildContext) -> Contents:
    def load() -> Any:
        if layout.is_script:
            raise InputError(
                "This is a TorchScript model, which is code. Save its state_dict with torch."
            )
        decoder = Decoder(layout.pickles.source, Rebuilder(context, Storages(layout, context)))
        return context.strings.settle(decoder.load(layout.pickles.starts[0]))

    return of_value(load)
