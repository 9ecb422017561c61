"""Records to Parquet and back, and Parquet files from other writers."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import Transition, same, steps, unpickle, write
from hypothesis import given, settings
from strategies import RECORDS

import fixdata
from fixdata.migrate.columns import arrow_batches
from fixdata.migrate.columns.batches import Members, Numbers
from fixdata.migrate.columns.packing import packed
from fixdata.migrate.readers import parquet as parquet_reader
from fixdata.migrate.writers import base, batch_cache, parquet


def test_parquet_gives_the_records_back_or_refuses(tmp_path):
    taken = []

    @settings(max_examples=60)
    @given(RECORDS)
    def check(records):
        source = write(tmp_path / "a.pkl", pickle.dumps(records))
        try:
            fixdata.convert(source, "a.parquet", force=True)
        except fixdata.LossError as error:
            assert 'to="pickle" keeps' in str(error)
            assert "does not come back" not in str(error) or not isinstance(
                packed(records), Numbers
            )
            taken.append(False)
        else:
            assert same(fixdata.load("a.parquet"), records)
            taken.append(True)

    check()
    assert np.mean(taken) > 0.7


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 1000)
    monkeypatch.setattr(batch_cache, "_ROOM", 2000)
    monkeypatch.setattr(base, "BATCH_BYTES", 5000)
    monkeypatch.setattr(parquet_reader, "BATCH_BYTES", 7000)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("as_stream", [False, True])
def test_many_batches_make_one_table(as_stream, tmp_path):
    records = steps(200)
    records[150]["reward"] = None
    del records[170]["id"]
    blob = b"".join(map(pickle.dumps, records)) if as_stream else pickle.dumps(records)
    assert fixdata.convert(write(tmp_path / "a.pkl", blob), "a.parquet").kept == 200
    assert pq.ParquetFile("a.parquet").num_row_groups > 10
    assert same(fixdata.load("a.parquet"), records)
    table = pq.read_table("a.parquet")
    assert table["state"].to_pylist() == [record["state"].tolist() for record in records]
    assert table["done"].to_pylist() == [record["done"] for record in records]


@pytest.mark.usefixtures("small_batches")
def test_a_refusal_names_the_place_in_a_later_batch(tmp_path):
    records = steps(200)
    records[133]["frames"][1] = "none"
    with pytest.raises(fixdata.LossError, match="at 133/frames/1 has several types"):
        fixdata.convert(write(tmp_path / "a.pkl", pickle.dumps(records)), "a.parquet")


def test_named_tuples_come_back_from_columns(tmp_path):
    records = [Transition(np.full(2, n, "f4"), n, n / 2) for n in range(9)]
    source = write(tmp_path / "a.pkl", pickle.dumps(records))
    assert isinstance(packed(fixdata.load(source)), Members)
    fixdata.convert(source, "a.parquet")
    fixdata.convert("a.parquet", "b.pkl")
    assert same(unpickle("b.pkl"), records)


def test_a_fault_in_writing_a_column_is_caught(tmp_path, monkeypatch):
    nested = arrow_batches._nested

    def spoilt(array, kind):
        if array.dtype == "f4" and array.ndim == 1:
            array = array.copy()
            array[-1] += 1
        return nested(array, kind)

    monkeypatch.setattr(arrow_batches, "_nested", spoilt)
    with pytest.raises(fixdata.LossError, match="at 19/state does not come back"):
        fixdata.convert(write(tmp_path / "a.pkl", pickle.dumps(steps(20))), "a.parquet")
    assert not (tmp_path / "a.parquet").exists()


@pytest.mark.usefixtures("small_batches")
def test_parquet_from_elsewhere_reads_as_pyarrow_reads_it():
    count = 300
    table = pa.table(
        {
            "small": pa.array(range(count), pa.int16()),
            "large": pa.array([2**63 + n for n in range(count)], pa.uint64()),
            "half": pa.array([n / 4 for n in range(count)], pa.float32()),
            "flag": [n % 3 == 0 for n in range(count)],
            "name": ["é" * (n % 4) for n in range(count)],
            "gaps": [None if n == 200 else n for n in range(count)],
            "lists": [[{"x": n, "y": [b"a"] * at} for at in range(n % 3)] for n in range(count)],
        }
    )
    pq.write_table(table, "a.parquet", row_group_size=170)
    assert same(fixdata.load("a.parquet"), table.to_pylist())
    fixdata.convert("a.parquet", "b.parquet")
    assert pq.read_table("b.parquet").to_pylist() == table.to_pylist()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "D"])
def test_times_beyond_the_years_of_a_datetime_come_back(unit):
    times = np.array(["-0500-01-01", "12000-06-30", "NaT"], f"M8[{unit}]")
    records = [{"at": time, "all": times} for time in times]
    fixdata.save(records, "a.parquet")
    assert same(fixdata.load("a.parquet"), records)


def test_no_damaged_byte_of_a_parquet_footer_ends_the_process(tmp_path):
    pq.write_table(pa.table({"i": [1, 2, 3], "l": [["a"], [], None]}), "a.parquet")
    blob = (tmp_path / "a.parquet").read_bytes()
    refused = 0
    for at in range(len(blob) - 8 - int.from_bytes(blob[-8:-4], "little"), len(blob) - 8):
        for change in (2, 6):
            changed = blob[:at] + bytes([blob[at] ^ change]) + blob[at + 1 :]
            try:
                fixdata.load(write(tmp_path / "b.parquet", changed))
            except fixdata.Error:
                refused += 1
    assert refused > 50


def test_a_struct_with_two_members_of_one_name_is_refused():
    column = pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], ["a", "a"])
    pq.write_table(pa.table({"s": column}), "a.parquet")
    with pytest.raises(fixdata.InputError, match="cannot be read"):
        fixdata.load("a.parquet")


def test_rows_that_were_left_out_do_not_come_back_as_numbers():
    fixdata.save(np.array([8, 9], "c8"), "a.parquet", allow_lossy=True)
    assert fixdata.load("a.parquet") == [None, None]
    fixdata.save(np.ones(2, [("a", "c8"), ("b", "i4")]), "b.parquet", allow_lossy=True)
    assert same(fixdata.load("b.parquet"), {"a": [None, None], "b": np.ones(2, "i4")})


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("has_room", [True, False])
def test_a_long_stream_is_packed_once_if_tmpdir_has_room(has_room, tmp_path, monkeypatch):
    records, packings = steps(200), []
    source = write(tmp_path / "a.pkl", b"".join(map(pickle.dumps, records)))
    monkeypatch.setattr(base, "packed", lambda run: packings.append(len(run)) or packed(run))
    if not has_room:
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    fixdata.convert(source, "a.parquet")
    assert sum(packings) == (200 if has_room else 600)
    assert same(fixdata.load("a.parquet"), records)
