"""Feeds mutations of valid files to every parser: python tests/fuzz.py COUNT [SEED] [--uncompiled]

An input fails if anything but a fixdata.Error is raised, if its repair is not intact, or if it is
slow. Some inputs are cuts of files whose contents are known. Those also fail if the format's own
loader refuses their repair, or finds in it what was never written. Failing inputs are written to
tests/fuzz_cases/, where test_fuzzing.py replays them.
"""

import collections
import datetime
import gzip
import hashlib
import importlib.util
import io
import pickle
import random
import sys
import tempfile
import time
import tomllib
import traceback
import warnings
import zlib
from pathlib import Path

CASES = Path(__file__).parent / "fuzz_cases"
ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
TARGETS = ["pkl", "joblib", "npz", "safetensors", "tfrecord", "parquet", "jsonl"]
SLOW_SECONDS = 5
# Their libraries take seconds to import, so a short run makes do with their files in fixtures/.
SLOW_TO_IMPORT = ("tfrecord", "torch")
LONG_RUN = 5000
KEYS = ["a", "b", "c d", 1, 2, (1, 2), ("a", (3,))]


def compiled_modules():
    """The name and the source file of each module that pyproject.toml has Cython compile."""
    rows = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["ext-modules"]
    return {row["name"]: ROOT / row["sources"][0] for row in rows}


def import_uncompiled():
    """Imports each compiled module from its .py file, before anything else can import it."""
    sources = compiled_modules()

    class SourceFinder:
        def find_spec(self, name, path, target=None):
            if name in sources:
                return importlib.util.spec_from_file_location(name, sources[name])
            return None

    sys.meta_path.insert(0, SourceFinder())
    for name in sources:
        assert importlib.import_module(name).__file__.endswith(".py"), name


def sample_files(is_long_run):
    """The bytes of the sample of each format in the registry."""
    from samples import SAMPLES

    files = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, sample in SAMPLES.items():
            if is_long_run or name not in SLOW_TO_IMPORT:
                sample.save(sample.value, Path(folder, name))
                files[name] = Path(folder, name).read_bytes()
    return files


def seeds(samples):
    import numpy as np
    import pandas as pd
    from helpers import Sample, dumped, joblib_bytes, steps

    import fixdata

    items = steps(3)
    mixed = {
        "set": {1, 2},
        "when": datetime.datetime(2020, 1, 2),
        "deque": collections.deque([(1, "a"), (2, "b")], 5),
        "objects": np.array([Sample(1), None]),
        "table": np.ones(2, [("a", "i2"), ("b", "U2"), ("c", "M8[s]")]),
    }
    found = [
        path.read_bytes()[:3000]
        for path in sorted(FIXTURES.glob("**/*"))
        if path.is_file() and path.suffix != ".pyc" and path.parent.name != "a9ef0bd"
    ]
    found = [blob for blob in found if not blob.startswith((b"#", b'"""', b"{"))]
    found += [
        pickle.dumps(value, protocol) for value in (items, mixed) for protocol in (0, 2, 4, 5)
    ]
    found += [
        b"".join(map(pickle.dumps, items)),
        pickle.dumps(pickle.dumps(items, 2), 2),
        pickle.dumps(pd.DataFrame({"name": ["a", None], "n": pd.array([1, None])}), 4),
        gzip.compress(pickle.dumps(items), 0, mtime=0),
        joblib_bytes([items, mixed]),
        zlib.compress(joblib_bytes(items)),
        dumped(np.save, np.eye(3)) * 2,
        dumped(np.save, mixed["table"]),
        dumped(np.save, {"log": items}),
        dumped(np.savez, a=np.eye(2), b=np.array([None])),
        dumped(np.savez_compressed, a=np.eye(2)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.pkl")
        source.write_bytes(pickle.dumps(items))
        for target in ("npz", "safetensors", "tfrecord"):
            found.append(
                Path(fixdata.convert(source, Path(folder, f"a.{target}")).output).read_bytes()
            )
    return found + list(samples.values())


def nested_value(rng, depth):
    if not depth or rng.random() < 0.3:
        return rng.choice([None, 1, 2, 300, 0.5, True, "a", "b", "two words", b"x"])
    if rng.random() < 0.05:
        return set(rng.sample(KEYS, rng.randrange(4)))
    items = [nested_value(rng, depth - 1) for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4, 5]))]
    return rng.choice([items, tuple(items), {rng.choice(KEYS): item for item in items}])


def cut_pickle(rng):
    """A cut pickle of a random value, and the check of its repair."""
    from prefixes import check_cut

    value = nested_value(rng, rng.choice([2, 3, 4]))
    whole, keep_partial = pickle.dumps(value, rng.randrange(6)), rng.random() < 0.5
    blob = whole[: rng.randrange(len(whole))]
    return blob, lambda: check_cut(value, blob, keep_partial=keep_partial)


def cut_sample(rng, samples, folder):
    """A format's sample that is cut or ends in zeros, and the check of its repair."""
    from conformance import items_of
    from cutting import repaired
    from helpers import same, write
    from samples import SAMPLES

    from fixdata.repair.table import REPAIRS

    name = rng.choice(sorted(samples.keys() & REPAIRS.keys()))
    sample, whole = SAMPLES[name], samples[name]
    blob = whole[: rng.randrange(len(whole))]
    # Without a checksum or an end mark, zeros in an array's data look like its numbers.
    if name not in ("npy", "joblib") and rng.random() < 0.3:
        blob = blob.ljust(len(whole), b"\0")

    def check_items():
        if result := repaired(blob):
            kept = items_of(sample.load(write(Path(folder, "repaired"), result)))
            assert same(kept, items_of(sample.value)[: len(kept)]), f"wrong items in {name}"

    return blob, check_items


def mutated(rng, blobs):
    from fixdata.formats.pickles.opcodes import OPCODES
    from fixdata.formats.tfrecord.frames import frame

    blob = bytearray(rng.choice(blobs))
    is_payload = blob[4:8] == bytes(4) and blob[12:13] == b"\n" and rng.random() < 0.6
    if is_payload:  # get past the CRC, to the protobuf parser
        blob = blob[12 : 12 + int.from_bytes(blob[:8], "little")]
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, other = rng.randrange(len(blob) + 1), rng.choice(blobs)
        start = rng.randrange(len(other))
        new = rng.choice(
            [
                b"",
                rng.randbytes(1),
                rng.randbytes(8),
                rng.choice(OPCODES).code,
                bytes([rng.choice([0, 1, 2, 127, 255])]),
                other[start : start + rng.randrange(40)],
            ]
        )
        blob[at : at + rng.choice([0, len(new), len(new), 8])] = new
    if rng.random() < 0.25:
        del blob[rng.randrange(len(blob) + 1) :]
    return frame(bytes(blob)) if is_payload else bytes(blob)


def check(blob, folder=None):
    """With a folder, also writes the value to a target, which is slower."""
    import fixdata
    from fixdata.core.limits import Limits
    from fixdata.core.source import Memory
    from fixdata.migrate.options import Reading
    from fixdata.migrate.readers.opening import open_contents
    from fixdata.repair.result import RepairOptions
    from fixdata.repair.table import can_repair, repair_file, write_repaired
    from fixdata.sniff.describe import describe
    from fixdata.sniff.examine import examine

    digest = zlib.crc32(blob)
    try:
        with Limits().applied(), warnings.catch_warnings(action="ignore"):
            found = examine(Memory(blob))
            compile(describe(found, "a", len(blob)).load_with or "", "load_with", "exec")
            if found.is_damaged and can_repair(found):
                file = io.BytesIO()
                write_repaired(
                    found, repair_file(found, RepairOptions(keep_partial=digest % 2 == 0)), file
                )
                found = examine(Memory(file.getvalue()))
                assert found.state == "intact", f"the repair is {found.state}: {found.gaps}"
            open_contents(found, "a", Reading()).contents.value()
            if folder:
                Path(folder, "in").write_bytes(blob)
                output = Path(folder, f"out.{TARGETS[digest % len(TARGETS)]}")
                fixdata.convert(
                    Path(folder, "in"),
                    output,
                    salvage=True,
                    force=True,
                    allow_lossy=digest % 3 == 0,
                )
    except fixdata.Error:
        return "refused"
    return "read"


def failures(count, seed, outcomes):
    """Counts in `outcomes` how many of the other inputs were read, and how many refused."""
    rng, samples = random.Random(seed), sample_files(count >= LONG_RUN)
    blobs = seeds(samples)
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            if index % 10 == 1:
                blob, check_values = cut_pickle(rng)
            elif index % 50 == 2:
                blob, check_values = cut_sample(rng, samples, folder)
            else:
                blob, check_values = mutated(rng, blobs), None
            start = time.process_time()
            try:
                outcomes[check(blob, folder if index % 20 == 0 else None)] += 1
                assert time.process_time() - start < SLOW_SECONDS, "slow"
                if check_values:
                    check_values()
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                yield blob, f"{Path(place.filename).name}:{place.lineno}", repr(error)[:200]


def main(arguments):
    if "--uncompiled" in arguments:
        arguments.remove("--uncompiled")
        import_uncompiled()
    count, seed = int(arguments[0]), int(arguments[1]) if arguments[1:] else 0
    seen, outcomes = collections.Counter(), collections.Counter()
    for blob, place, error in failures(count, seed, outcomes):
        seen[place, error[:45]] += 1
        if seen[place, error[:45]] == 1:
            CASES.mkdir(exist_ok=True)
            name = hashlib.sha256(blob).hexdigest()[:12]
            (CASES / name).write_bytes(blob)
            print(name, place, error, flush=True)
    print(f"{seen.total()} of {count} inputs failed; {outcomes['read']} were read")
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
