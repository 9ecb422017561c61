"""Reports that programs pickled with earlier releases name this module, so it has to stay."""

from fixdata.core.report import *  # noqa: F403
