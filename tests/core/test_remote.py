"""URLs as inputs and outputs. Every server is one of these tests' own, on loopback."""

import contextlib
import functools
import gzip
import http.server
import io
import os
import pickle
import shlex
import socket
import sys
import threading
import time
import uuid
import zipfile

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from helpers import (
    CUT,
    LEGACY,
    ROOT,
    command,
    dumped,
    joblib_bytes,
    reports,
    run_lines,
    same,
    steps,
    unpickle,
    write,
)

import fixdata
from fixdata.core import remote, upload

PAIRS = [{"at": (index, 0.5)} for index in range(40)]  # a tuple needs a schema


@pytest.fixture(scope="module")
def s3():
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", address)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_MAX_ATTEMPTS", "1")
        yield s3fs.S3FileSystem(endpoint_url=address, use_listings_cache=False)
    server.stop()


@pytest.fixture
def lab(s3):
    name = f"lab-{uuid.uuid4().hex}"
    s3.mkdir(name)
    return f"s3://{name}"


def keys(s3, url):
    return [key.removeprefix(url.removeprefix("s3://") + "/") for key in s3.find(url)]


def put(s3, url, blob):
    s3.pipe_file(url, blob)
    return url


@pytest.fixture
def web(tmp_path):
    """Serves `site/` without ranges. It refuses `secret`, and sends some names badly."""
    fetched = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            time.sleep(1 if "silent" in self.path else 0)
            return self.send_error(403) if "secret" in self.path else super().send_head()

        def copyfile(self, source, output):
            fetched.append(self.path)
            for pause in {"/slow.pkl": [0.05] * 25, "/stalled.pkl": [1]}.get(self.path, ()):
                output.write(source.read(10))
                time.sleep(pause)
            with contextlib.suppress(ConnectionError):  # the client gave up
                output.write(source.read(100 if "torn" in self.path else -1))

    handler = functools.partial(Handler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", fetched
        server.shutdown()


def test_the_advised_command_repairs_beside_the_input(s3, lab):
    url = put(s3, f"{lab}/it's a::b[1].pkl", CUT)
    assert fixdata.salvage(url, dry_run=True).kept == 8 and len(keys(s3, lab)) == 1
    line = fixdata.identify(url).advice[-1].partition("run: ")[2]
    (row,) = reports(*shlex.split(line)[1:])
    assert row["output"] == f"{lab}/it's a::b[1].repaired.pkl" and s3.cat_file(url) == CUT
    assert same(run_lines(row["load_with"]), steps(8)) and len(keys(s3, lab)) == 2


def test_folders_globs_and_resume(s3, lab):
    for name in ("run10/a.pkl", "run2/a.pkl", "run2/a.pickle"):
        put(s3, f"{lab}/{name}", pickle.dumps(np.arange(3)))
    put(s3, f"{lab}/run2/notes.txt", b"notes\n")
    put(s3, f"{lab}/run2/", b"")  # what a console makes for a folder
    put(s3, f"{lab}/run2/../../up.pkl", pickle.dumps(1))
    job = "migrate", lab, "-o", f"{lab}/new", "--to", "npy"
    reports(*job)
    assert keys(s3, f"{lab}/new") == ["run10/a.npy", "run2/a.pickle.npy", "run2/a.pkl.npy"]
    s3.rm_file(f"{lab}/new/run10/a.npy")
    assert [row["skipped"] for row in reports(*job, "--resume")] == ["up to date"] * 2 + [None]
    rows = reports("migrate", f"{lab}/run*/*.pkl", "--merge", "-o", f"{lab}/all.npy")
    assert [row["path"] for row in rows] == [f"{lab}/run2/a.pkl", f"{lab}/run10/a.pkl"]
    assert run_lines(rows[0]["load_with"]).tolist() == [0, 1, 2] * 2


def test_one_name_in_two_stores(s3, lab, tmp_path):
    url, _ = put(s3, f"{lab}/a.pkl", pickle.dumps([1])), write(tmp_path / "a.pkl", b"K\x02.")
    first, second = reports("migrate", url, "a.pkl", "-o", "o", "--to", "npy", "--force", status=1)
    assert np.load(first["output"]).tolist() == [1] and "Another input" in second["error"]


@pytest.mark.parametrize("store", ["s3", "memory", "file"])
def test_shards_and_schemas(store, lab, tmp_path):
    folder = {"s3": lab, "memory": f"memory://{uuid.uuid4()}", "file": f"file://{tmp_path}"}[store]
    source, output = f"{folder}/in.pkl", f"{folder}/out/a.jsonl"
    fixdata.save(PAIRS, source)
    done = fixdata.convert(source, output, shard_size=400)
    assert len(done.shards) > 1 and done.shards[0].startswith(f"{folder}/out/a-00000-of-")
    assert [row for part in run_lines(done.load_with) for row in part] == PAIRS
    assert fixdata.convert(source, output, shard_size=400, resume=True).skipped == "up to date"
    with pytest.raises(fixdata.OutputError, match="force=True"):
        fixdata.convert(source, output, shard_size=400)
    fixdata.convert(source, output, shard_size=400, force=True)
    files, root = fsspec.url_to_fs(folder)
    files.invalidate_cache()
    assert len(files.find(f"{root}/out")) == 2 * len(done.shards)

    fixdata.save((np.ones(2), np.zeros(2)), f"{folder}/b.npy")
    assert type(fixdata.load(f"{folder}/b.npy")) is tuple
    fixdata.save(np.ones(2), f"{folder}/b.npy")  # the old schema must go
    assert same(fixdata.load(f"{folder}/b.npy"), np.ones(2))
    assert list(fixdata.records(source)) == PAIRS


def test_side_files(s3, lab):
    def wrapper(name):
        state = f"(dS'filename'\nS'{name}'\nsS'subclass'\ncnumpy\nndarray\ns"
        return f"cjoblib.numpy_pickle\nNDArrayWrapper\n)\x81{state}b.".encode("latin1")

    side = put(s3, f"{lab}/old/m.pkl_01.npy", dumped(np.save, np.arange(3)))
    model = put(s3, f"{lab}/old/m.pkl", wrapper("m.pkl_01.npy"))
    assert same(fixdata.load(model), np.arange(3))
    with pytest.raises(fixdata.OutputError, match="is an input"):
        fixdata.convert(model, side, force=True)
    with pytest.raises(fixdata.InputError, match="outside its own folder"):
        fixdata.load(put(s3, f"{lab}/new/m.pkl", wrapper("../old/m.pkl_01.npy")))


def test_an_input_is_never_replaced(s3, lab, tmp_path):
    url, path = put(s3, f"{lab}/a.pkl", CUT), write(tmp_path / "a.pkl", CUT)
    spellings = [(url, url.replace("s3:", "s3a:")), (url, url.replace("//", "///"))]
    spellings += [(path, f"file://{path}"), ("file://a.pkl", path), (f"local://{path}", "a.pkl")]
    for source, output in spellings:
        with pytest.raises(fixdata.OutputError, match="is an input"):
            fixdata.salvage(source, output, force=True)
    with pytest.raises(fixdata.InputError, match="Chained"):
        fixdata.salvage(f"simplecache::file://{path}", path, force=True)
    other = put(s3, f"{lab}/a.repaired.pkl", CUT)
    rows = reports("repair", url, other, "--force", "-j", "2", status=1)
    assert "is an input" in rows[0]["error"]
    assert s3.cat_file(url) == s3.cat_file(other) == path.read_bytes() == CUT


@pytest.mark.parametrize("name", ["a::b.pkl", "s3://a.pkl", "file:a.pkl", "zip::x://a.pkl"])
def test_local_names_that_look_like_urls(name, s3, tmp_path):
    write(tmp_path / name, CUT)
    done = fixdata.salvage(name)
    assert same(unpickle(done.output), steps(8)) and same(run_lines(done.load_with), steps(8))


def test_snippets(s3, lab):
    array = np.arange(4)

    def zipped(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("inner.pkl", pickle.dumps(array))

    blobs = {
        "a.npy": dumped(np.save, array),
        "a.pkl.gz": gzip.compress(pickle.dumps(array)),
        "a.joblib": joblib_bytes(array),
        "a.zip": dumped(zipped),
    }
    for name, blob in blobs.items():
        lines = fixdata.identify(put(s3, f"{lab}/{name}", blob)).load_with
        assert same(run_lines(lines), array), lines


def test_show_and_plot(s3, lab):
    url = put(s3, f"{lab}/mean.npy", (LEGACY / "mean.npy").read_bytes())
    assert "(3, 16, 16)" in command("show", url, "--plot", f"{lab}/mean.png").stdout
    assert s3.cat_file(f"{lab}/mean.png").startswith(b"\x89PNG")


def test_a_web_address(web, tmp_path):
    site, fetched = web
    backup = (ROOT / "fixtures" / "agent_memory.joblib").read_bytes()
    write(tmp_path / "site" / "memory.joblib", backup)
    done = fixdata.salvage(f"{site}/memory.joblib?key=1")
    assert (done.output, done.kept, len(fetched)) == ("memory.repaired.joblib", 149, 1)
    with pytest.raises(fixdata.OutputError, match="only be read"):
        fixdata.save([1], f"{site}/new.pkl")
    write(tmp_path / "site" / "torn.pkl", pickle.dumps(steps(9)))
    for name, cause in [("torn", "Cannot read byte"), ("secret", "403"), ("none", "No such")]:
        with pytest.raises(fixdata.InputError, match=cause):
            fixdata.identify(f"{site}/{name}.pkl")


def test_a_download_may_be_slow_but_may_not_stall(web, tmp_path, monkeypatch):
    import aiohttp

    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.4))
    monkeypatch.setattr(remote, "_LONGEST_STALL", 1)
    fsspec.get_filesystem_class("http").clear_instance_cache()
    for name in ("slow", "stalled", "silent"):
        write(tmp_path / "site" / f"{name}.pkl", pickle.dumps(steps(9)))
    assert same(fixdata.load(f"{web[0]}/slow.pkl"), steps(9))
    monkeypatch.setattr(remote, "_LONGEST_STALL", 0.1)
    for name in ("stalled", "silent"):
        with pytest.raises(fixdata.InputError, match="stopped answering"):
            fixdata.load(f"{web[0]}/{name}.pkl")


def test_parts_grow_with_the_file(s3, lab, monkeypatch):
    monkeypatch.setattr(upload, "_MOST_PARTS", 3)
    monkeypatch.setattr(upload, "_SMALLEST_PART", 1 << 20)
    monkeypatch.setattr(upload, "_COPIED_PART", 1 << 20)
    monkeypatch.setattr("s3fs.core.MANAGED_COPY_THRESHOLD", 1 << 20)
    array, url = np.arange(2 << 20), f"{lab}/a.npy"  # 16 MiB
    for _ in ("uploaded to its name", "uploaded beside it and copied, as an old schema must go"):
        fixdata.save(array, url)
        assert s3.info(url, refresh=True)["ETag"].endswith('-3"')
        assert same(np.load(io.BytesIO(s3.cat_file(url))), array) and keys(s3, lab) == ["a.npy"]
        fixdata.save((np.ones(2), np.zeros(2)), url)  # a tuple needs a schema


def test_quick_needs_only_the_head(s3, lab):
    blob = dumped(np.save, np.ones(1 << 19))
    found = fixdata.identify(put(s3, f"{lab}/a.npy", blob), quick=True)
    assert (found.size, found.state) == (len(blob), "unchecked") and "524288" in found.summary


class Faulty(MemoryFileSystem):
    """A store that fails on one upload: it keeps half, and says so only if `is_honest`."""

    protocol, cachable = "faulty", False
    uploads_left, is_honest = 0, True

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("faulty://"))

    def put_file(self, lpath, rpath, **options):
        super().put_file(lpath, rpath, **options)
        Faulty.uploads_left -= 1
        if Faulty.uploads_left == -1:
            self.pipe_file(rpath, self.cat_file(rpath)[:20])
            if self.is_honest:
                raise ConnectionResetError("The line went dead")


@pytest.mark.parametrize("is_honest", [True, False])
def test_a_failed_upload_leaves_the_old_files(is_honest):
    fsspec.register_implementation("faulty", Faulty, clobber=True)
    folder = f"faulty://{uuid.uuid4()}"
    Faulty.uploads_left, Faulty.is_honest = 3, is_honest
    fixdata.save(PAIRS, f"{folder}/a.jsonl")
    with pytest.raises(fixdata.OutputError, match="went dead" if is_honest else "What arrived"):
        fixdata.save([{"other": (1, 2)}] * 9, f"{folder}/a.jsonl")
    assert fixdata.load(f"{folder}/a.jsonl") == PAIRS and len(Faulty().find(folder)) == 2


def test_plain_causes(s3, lab, web, tmp_path):
    def cause(*call, **changes):
        rows = reports(*call, status=1, env={**os.environ, **changes})
        assert all("\n" not in row["error"] for row in rows)
        return rows[0]["error"]

    write(tmp_path / "in" / "a.pkl", CUT)
    assert "bucket does not exist" in cause("repair", "in", "-o", "s3://absent/new", "--dry-run")
    assert not s3.exists("absent")
    assert "credentials" in cause("sniff", "s3://secret/a.pkl", AWS_ENDPOINT_URL=web[0])
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert "connect" in cause("sniff", f"{lab}/*.pkl", AWS_ENDPOINT_URL=address)
        with pytest.raises(fixdata.InputError, match="connect"):
            fixdata.load(f"{address}/a.pkl")
    causes = {f"{lab}/a": "No such", lab: "a folder", "s3://absent": "bucket", "no://a": "backend"}
    for url, words in causes.items():
        with pytest.raises(fixdata.InputError, match=words):
            fixdata.identify(url)


def test_a_missing_backend(monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(fixdata.InputError, match="install gcsfs"):
        fixdata.load("gs://lab/a.pkl")


def test_what_needs_a_local_file(tmp_path):
    for refusing in (fixdata.cached, fixdata.dataset):
        with pytest.raises(fixdata.UsageError, match="local path"):
            refusing("memory://lab/a.pkl")
    assert fixdata.cached(f"file://{tmp_path}/a.pkl")(lambda: 7)() == unpickle("a.pkl") == 7
