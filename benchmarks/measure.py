"""The time and peak memory of whole processes. This one stays small: a child inherits its peak."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

FIXDATA = str(Path(sys.executable).with_name("fixdata"))
_WITH_TENSORFLOW = """
import time, tensorflow as tf
tf.data.Dataset.range(1).get_single_element()
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


@contextlib.contextmanager
def among_inputs(makers, scale=1):
    script = Path(__file__).resolve().with_name("inputs.py")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _run(sys.executable, script, str(scale), *dict.fromkeys(makers))
        os.sync()  # or the first fsync would pay for writing the inputs
        yield


def _run(*command):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_maxrss / 1024), out.readline()


def ours(call):
    for old in Path().glob("out.*"):
        old.unlink()
    return _run(FIXDATA, *call.split())[0]


def peer(program):
    """One that needs TensorFlow times itself, from after that import."""
    if "tf." not in program:
        return _run(sys.executable, "-c", program)[0]
    cost, seconds = _run(sys.executable, "-c", _WITH_TENSORFLOW.format(program))
    return cost._replace(seconds=float(seconds))
