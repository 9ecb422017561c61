"""Errors that programs pickled with earlier releases name this module, so it has to stay."""

from fixdata.core.errors import *  # noqa: F403
