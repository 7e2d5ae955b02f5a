"""Other programs that read the exports. They need another OpenCV, so they have an environment of their own."""

import json
import os
import subprocess

import pytest

PYTHON = os.environ.get("READERS_PYTHON")
needs_readers = pytest.mark.skipif(not PYTHON, reason="READERS_PYTHON names no Python with the readers; see .ci/run")


def read_with(script, folder):
    """What a script that runs in `folder` prints last, as JSON."""
    done = subprocess.run([PYTHON, "-c", script], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
