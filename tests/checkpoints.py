"""Checkpoints as the real torch writes them."""

import collections

import pytest
import torch
from helpers import dumped

LAYOUTS = pytest.mark.parametrize("as_zip", [True, False], ids=["zip", "legacy"])
WEIGHTS = collections.OrderedDict((f"layer{i}", torch.full((4, 3), i + 0.1)) for i in range(4))


def saved(value, as_zip=True, **options):
    return dumped(
        lambda file: torch.save(value, file, _use_new_zipfile_serialization=as_zip, **options)
    )
