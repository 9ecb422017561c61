"""Times fixdata and a peer on the same files, best of five alternating runs: run.py [ROW...]"""

import sys

from measure import among_inputs, ours, peer

RUNS = 5
LOAD_REPLAY = "import pickle; steps = pickle.load(open('replay.pkl', 'rb'))"
READ_RECORDS = """
for batch in tf.data.TFRecordDataset('big.tfrecord', buffer_size=1 << 22).batch(8192):
    pass
"""
OPEN_RUNS = """
names = [f'f{number:02}_raw' for number in range(11)]
batches = tf.data.TFRecordDataset([f'runs/{number}.tfrecord' for number in range(24)]).batch(8192)
"""
REWRITE_RUNS = f"""{OPEN_RUNS}
with tf.io.TFRecordWriter('out.tfrecord') as writer:
    for batch in batches:
        for payload in batch.numpy():
            read = tf.train.Example.FromString(payload).features.feature
            lists = {{n: tf.train.BytesList(value=read[n].bytes_list.value) for n in names}}
            feature = {{n: tf.train.Feature(bytes_list=values) for n, values in lists.items()}}
            made = tf.train.Example(features=tf.train.Features(feature=feature))
            writer.write(made.SerializeToString())
"""
RUNS_TO_PARQUET = f"""{OPEN_RUNS}
import numpy, pyarrow, pyarrow.parquet
spec = dict.fromkeys(names, tf.io.FixedLenFeature([], tf.string))
columns = {{name: [] for name in names}}
for batch in batches:
    for name, raw in tf.io.parse_example(batch, spec).items():
        columns[name].append(tf.io.decode_raw(raw, tf.float32).numpy().ravel())
table = pyarrow.table({{name: numpy.concatenate(parts) for name, parts in columns.items()}})
pyarrow.parquet.write_table(table, 'out.parquet')
"""
REPLAY_TO_PARQUET = f"""{LOAD_REPLAY}
import pyarrow, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(steps)), 'out.parquet')
"""
LOAD_MANY = """
import os, pickle
for entry in os.scandir('many'):
    pickle.load(open(entry, 'rb'))
"""
# name: (what makes its inputs, fixdata's arguments, the peer's program)
ROWS = {
    "start": ("small", "sniff small.npy", "import numpy; numpy.load('small.npy')"),
    "many": ("small", "sniff many", LOAD_MANY),
    "repair-pickle": ("replay", "repair cut.pkl -o out.pkl", LOAD_REPLAY),
    "verify": ("records", "sniff big.tfrecord", READ_RECORDS),
    "repair-records": ("records", "repair holes.tfrecord -o out.tfrecord", READ_RECORDS),
    "merge": ("records", "migrate runs --merge -o out.tfrecord", REWRITE_RUNS),
    "records-parquet": (
        "records",
        "migrate runs --merge --decode *_raw=float32 -o out.parquet",
        RUNS_TO_PARQUET,
    ),
    "replay-parquet": ("replay", "migrate replay.pkl -o out.parquet", REPLAY_TO_PARQUET),
}


def main(names):
    print("| row | fixdata | peer | time |\n| --- | --- | --- | --- |")
    with among_inputs(ROWS[name][0] for name in names):
        for name in names:
            _, call, program = ROWS[name]
            pairs = [(ours(call), peer(program)) for _ in range(RUNS)]
            own, other = map(min, zip(*pairs, strict=True))
            print(f"| {name} | {own} | {other} | {own.seconds / other.seconds:.2f}x |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(ROWS))
