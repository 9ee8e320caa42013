"""The README's examples run in order in a fresh folder, and print what it shows. `...` stands for anything."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .command import required_path

ROOT = Path(__file__).parent.parent


def test_the_examples_run(tmp_path):
    shutil.copytree(ROOT / "sample", tmp_path / "sample")
    environment = os.environ | {"PATH": f"{required_path('PILASTER').parent}:{os.environ['PATH']}"}

    def printed(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert {language for language, _ in blocks} == {"console", "sh", "python"}
    for language, text in blocks:
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                pattern = ".*".join(map(re.escape, shown.strip().split("...")))
                assert re.fullmatch(pattern, found := printed("sh", "-c", command).strip(), re.DOTALL), found
        elif language == "python":
            printed(sys.executable, "-c", text)
        # The script that runs this one runs `cargo test` too.
        elif text != "cargo test\n":
            printed("sh", "-ec", text.replace("cargo run --", "pilaster"))
