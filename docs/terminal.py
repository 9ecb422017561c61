"""Runs real commands on a fixture and draws their output as terminal.svg."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

HERE = Path(__file__).parent
WIDTH = 100
COMMANDS = [
    "sniff agent_memory.joblib",
    "repair agent_memory.joblib",
    "show agent_memory.repaired.joblib --select 148",
]

console = Console(record=True, width=WIDTH)
environment = {**os.environ, "FORCE_COLOR": "1", "COLUMNS": str(WIDTH), "TERM": "xterm"}
with tempfile.TemporaryDirectory() as folder:
    shutil.copy(HERE.parent / "fixtures" / "agent_memory.joblib", folder)
    for command in COMMANDS:
        line = [sys.executable, "-m", "fixdata", *command.split()]
        done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
        console.print(Text(f"$ fixdata {command}", "bold"))
        console.print(Text.from_ansi(done.stdout.rstrip()))
picture = console.export_svg(title="fixdata")
# The template loads its font from the web; the reader's own monospace font will do.
(HERE / "terminal.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))
