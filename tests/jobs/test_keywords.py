"""The library's messages name keyword arguments, and leave all other text alone."""

import ast
import pickle
import re
import shlex
from pathlib import Path

import pytest
from helpers import CUT, ROOT, write

import fixdata
from fixdata.jobs.keywords import reworded

SHARED_WITH_THE_LIBRARY = ["core", "formats", "sniff", "repair", "migrate", "fixdata/jobs"]


@pytest.mark.parametrize("name", ["a.pkl", "--salvage", "--force b.pkl", "a. Add --force b.pkl"])
def test_file_names_and_commands_stay(name):
    write(Path(name), CUT)
    for read in (fixdata.load, fixdata.records, lambda path: fixdata.convert(path, "b.npz")):
        with pytest.raises(fixdata.DamagedError, match="salvage=True") as raised:
            read(name)
        assert raised.value.report.error == str(raised.value)
        assert shlex.split(str(raised.value).partition("run: ")[2])[2].removeprefix("./") == name
    output = fixdata.salvage(name).output
    with pytest.raises(fixdata.OutputError, match=f"^{re.escape(output)} exists.*force=True"):
        fixdata.salvage(name)


@pytest.mark.parametrize("key", ["--allow-lossy", "--to pickle", "run it with --force please"])
def test_text_from_a_file_stays(key):
    path = write(Path("a.pkl"), pickle.dumps({key: 1, "--force": 2}))
    with pytest.raises(fixdata.InputError, match=f"^`select`.*{key}, --force"):
        fixdata.load(path, select="other")
    with pytest.raises(fixdata.LossError, match=f'at 0/{key} .*to="pickle"'):
        fixdata.save([{key: len}], "a.jsonl")


def sentences_in(node):
    """The strings in a module, other than docstrings. What an f-string fills in becomes X."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from sentences_in(child)


def test_every_flag_in_a_message_is_reworded():
    """A new way to bring in a flag needs its phrase in `_BEFORE_A_FLAG`."""
    files = [file for folder in SHARED_WITH_THE_LIBRARY for file in (ROOT / folder).rglob("*.py")]
    texts = [text for text in map(Path.read_text, files) if re.search(r"--[a-z]| -o\b", text)]
    sentences = [
        re.sub(r"^X? (?=--|Add)", "X. ", sentence)  # it goes on from another sentence
        for text in texts
        for sentence in sentences_in(ast.parse(text))
        if " " in sentence and "|" not in sentence and "fixdata migrate" not in sentence
    ]
    left = [one for one in sentences if re.search(r"(^| )(--[a-z]|-o\b)", reworded(one))]
    assert len(sentences) > 99 and left == ["left out by --stop-at-damage"]  # a stored reason
