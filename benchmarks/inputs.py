"""Writes benchmark inputs into the working folder: inputs.py SCALE MAKER...

At scale 1 the replay memory is 114 MB and the large TFRecord file 560 MB.
"""

import collections
import gzip
import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np

RUNS, RECORDS_IN_A_RUN = 24, 9328
FEATURES = [f"f{number:02}_raw" for number in range(11)]
rng = np.random.default_rng(0)


def step(number):
    def state():
        return rng.random(32, dtype=np.float32)

    return {
        "state": state(),
        "next": state(),
        "action": number % 7,
        "done": number % 50 == 0,
        "phase": "train",
        "history": [state() for _ in range(5)],
        "reward": float(rng.random()),
    }


def small(scale):
    np.save("small.npy", np.ones((3, 16, 16), "f4"))
    Path("many").mkdir()
    for number in range(2000 * scale):
        steps = [step(at) for at in range(2 + number % 9)]
        Path("many", f"{number}.pkl").write_bytes(pickle.dumps(steps))


def replay(scale):
    blob = pickle.dumps(collections.deque(map(step, range(100_000 * scale))), 4)
    Path("replay.pkl").write_bytes(blob)
    Path("cut.pkl").write_bytes(memoryview(blob)[:-5000])


def stream(scale):
    with open("stream.pkl", "wb") as file:
        for number in range(100_000 * scale):
            pickle.dump(step(number), file)


def lines(scale):
    with open("lines.jsonl", "w") as file:
        for number in range(224_000 * scale):
            print(json.dumps({"id": f"row {number}", "at": rng.random(4).tolist()}), file=file)


def array(scale):
    np.save("array.npy", np.arange(12_500_000 * scale).reshape(-1, 500))


def records(scale):
    import tensorflow as tf

    with tf.io.TFRecordWriter("run.tfrecord") as writer:
        for row in rng.random((RECORDS_IN_A_RUN, len(FEATURES)), dtype=np.float32):
            example = tf.train.Example()
            for name, value in zip(FEATURES, row, strict=True):
                example.features.feature[name].bytes_list.value.append(value.tobytes())
            writer.write(example.SerializeToString())
    run = Path("run.tfrecord").read_bytes()
    Path("runs").mkdir()
    for number in range(RUNS * scale):
        Path("runs", f"{number}.tfrecord").write_bytes(run)
    with open("big.tfrecord", "wb") as file:
        file.writelines([run] * 10 * RUNS * scale)
        size = file.tell()
    shutil.copy("big.tfrecord", "holes.tfrecord")
    with open("holes.tfrecord", "r+b") as file:
        for start in rng.integers(0, size - 4096, 100):
            file.seek(start)
            file.write(bytes(4096))
    Path("cut.tfrecord.gz").write_bytes((gzip.compress(run, 1) * 10 * RUNS * scale)[:-5000])


if __name__ == "__main__":
    for maker in sys.argv[2:]:
        globals()[maker](int(sys.argv[1]))
