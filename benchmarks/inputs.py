"""Writes the benchmark's inputs into the working folder."""

import collections
import pickle
from pathlib import Path

import joblib
import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
np.save("small.npy", np.ones((3, 16, 16), "f4"))


def state():
    return rng.random(32, dtype=np.float32)


memory = collections.deque(maxlen=100_000)
for step in range(100_000):
    memory.append(
        {
            "state": state(),
            "next": state(),
            "action": step % 7,
            "done": step % 50 == 0,
            "phase": "train",
            "history": [state() for _ in range(5)],
            "reward": float(rng.random()),
        }
    )
replay = pickle.dumps(memory, 4)
Path("replay.pkl").write_bytes(replay)
joblib.dump(replay, "backup.joblib")
Path("cut.joblib").write_bytes(Path("backup.joblib").read_bytes()[:-5000])

with tf.io.TFRecordWriter("block.tfrecord") as writer:
    for row in rng.random((10_000, 11), dtype=np.float32):
        example = tf.train.Example()
        for column, value in enumerate(row):
            example.features.feature[f"x{column:02}_raw"].bytes_list.value.append(value.tobytes())
        writer.write(example.SerializeToString())
Path("big.tfrecord").write_bytes(Path("block.tfrecord").read_bytes() * 224)
