"""Runs fixdata and a peer on the same files, and prints their ratios: run.py [ROW...]

Each figure is the best of three alternating runs of a whole process. A peer that needs TensorFlow
times itself, from after that import.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNS = 3
LOAD_REPLAY = "import pickle; steps = pickle.load(open('replay.pkl', 'rb'))"
WITH_TENSORFLOW = """
import time, tensorflow as tf
tf.data.Dataset.range(1).get_single_element()
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
# name: (fixdata's arguments, the peer's program)
ROWS = {
    "start": ("sniff small.npy", "import numpy; numpy.load('small.npy')"),
    "sniff-pickle": ("sniff replay.pkl", LOAD_REPLAY),
    "repair-backup": (
        "repair cut.joblib -o out.joblib",
        "import joblib, pickle; steps = pickle.loads(joblib.load('backup.joblib'))",
    ),
    "verify-records": (
        "sniff big.tfrecord",
        WITH_TENSORFLOW.format(
            "for batch in tf.data.TFRecordDataset('big.tfrecord', buffer_size=1 << 22).batch(8192):"
            " pass"
        ),
    ),
    "replay-parquet": (
        "migrate replay.pkl -o out.parquet",
        f"{LOAD_REPLAY}; import pyarrow, pyarrow.parquet\n"
        "pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(steps)), 'out.parquet')",
    ),
}


def measure(*arguments):
    """Seconds, and peak megabytes. This process stays small, because a child inherits its peak."""
    for old in Path().glob("out.*"):
        old.unlink()
    start = time.perf_counter()
    with tempfile.TemporaryFile() as printed:
        child = subprocess.Popen([sys.executable, *arguments], stdout=printed, stderr=printed)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        printed.seek(0)
        said = printed.read().decode()
    if status:
        sys.exit(said)
    is_self_timed = "tensorflow" in arguments[-1]
    return float(said.split()[-1]) if is_self_timed else seconds, usage.ru_maxrss / 1024


def main(names):
    subprocess.run([sys.executable, HERE / "inputs.py"], check=True, capture_output=True)
    print("| row | fixdata | peer | time | memory |\n| --- | --- | --- | --- | --- |")
    for name in names:
        call, program = ROWS[name]
        pairs = [
            (measure("-m", "fixdata", *call.split()), measure("-c", program)) for _ in range(RUNS)
        ]
        ours, peer = map(min, zip(*pairs, strict=True))
        costs = " | ".join(f"{seconds:.2f} s, {size:.0f} MB" for seconds, size in (ours, peer))
        print(
            f"| {name} | {costs} | {ours[0] / peer[0]:.2f}x | {ours[1] / peer[1]:.2f}x |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:] or list(ROWS))
