"""Sample values, and an equality that does not rely on fixdata's own."""

import collections
import io
import json
import pickle
import subprocess
import sys
import types
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
LEGACY = ROOT / "fixtures" / "legacy"


def same(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray | np.generic):
        if a.dtype != b.dtype or a.shape != b.shape:
            return False
        if a.dtype.names:
            return all(same(a[name], b[name]) for name in a.dtype.names)
        return same(a.tolist(), b.tolist()) if a.dtype.hasobject else a.tobytes() == b.tobytes()
    if isinstance(a, collections.deque) and a.maxlen != b.maxlen:
        return False
    if isinstance(a, collections.defaultdict) and a.default_factory != b.default_factory:
        return False
    if isinstance(a, collections.OrderedDict):
        return same(list(a.items()), list(b.items()))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple | collections.deque):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, types.SimpleNamespace | Sample):
        return same(vars(a), vars(b))
    return bool(a == b or (a != a and b != b))


class Sample:
    def __init__(self, index):
        self.name, self.weights = f"sample {index}", np.full(2, index, "f4")


Transition = collections.namedtuple("Transition", "state action reward")


def steps(count):
    rng = np.random.default_rng(0)
    return [
        {
            "id": f"step {index}",
            "state": rng.random((2, 2), dtype=np.float32),
            "action": index % 7,
            "done": index % 5 == 0,
            "frames": [rng.integers(1, 256, 3, dtype=np.uint8) for _ in range(2)],
            "reward": float(rng.random()),
        }
        for index in range(count)
    ]


def dumped(save, *args, **options):
    buffer = io.BytesIO()
    save(buffer, *args, **options)
    return buffer.getvalue()


def joblib_bytes(value, **options):
    import joblib

    return dumped(lambda file: joblib.dump(value, file, **options))


def write(path, blob):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(blob)
    return path


def unpickle(path):
    return pickle.loads(Path(path).read_bytes())


def load_each(path, load=pickle.load):
    """Unlike the usual loop until EOFError, a torn last item is an error."""
    size = Path(path).stat().st_size
    with open(path, "rb") as file:
        return [load(file) for _ in iter(lambda: file.tell() < size, False)]


def run_lines(code):
    scope = {}
    exec(code, scope)
    return scope["data"]


def said(report):
    return " ".join([*report.advice, *report.warnings, report.error or ""])


def tf_write(path, payloads, compression=""):
    import tensorflow as tf

    path.parent.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for payload in payloads:
            writer.write(payload)
    return path


def tf_read(path, compression=""):
    import tensorflow as tf

    return list(tf.compat.v1.io.tf_record_iterator(str(path), compression))


def tf_example(**features):
    import tensorflow as tf

    example = tf.train.Example()
    for name, values in features.items():
        values = values if isinstance(values, list) else [values]
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(example.features.feature[name], kind).value.extend(values)
    return example.SerializeToString()


def command(*args, **options):
    line = [sys.executable, "-m", "fixdata", *map(str, args)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr and "has a bug" not in done.stdout + done.stderr
    return done


def reports(*args, status=0, **options):
    done = command(*args, "--json", **options)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


CUT = pickle.dumps(steps(9))[:-50]
FIXDATA = [sys.executable, "-m", "fixdata"]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
