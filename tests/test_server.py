"""The review's server and its process."""

import re
import signal
import subprocess

import httpx
import pytest
from reviewing import served
from scenes import assert_files_follow, command_line, environment

import coseg


def test_the_server_answers_its_own_page_alone(painted, tmp_path):
    thumbnail = next(painted.path.glob("data/*/*.jpg"))
    (tmp_path / "secret").write_text("secret")
    (thumbnail.parent / "9-9.jpg").symlink_to(tmp_path / "secret")
    with served(painted) as address, httpx.Client(base_url=address, trust_env=False) as client:

        def edit(name, *arguments, **more):
            return client.post("edit?revision=1", json={"name": name, "arguments": arguments}, **more)

        for path in ("state", f"data/{thumbnail.parent.name}/{thumbnail.name}"):
            assert client.get(path).status_code == 200
        assert client.get(address[:-2] + "/state").status_code == 403
        assert client.get("state", headers={"Host": "elsewhere.invalid"}).status_code == 403
        assert edit("drop", 1, headers={"Origin": "http://elsewhere.invalid"}).status_code == 403
        assert "no edit 'export'" in edit("export", "csv", "x").json()["detail"]
        assert "no class" in edit("drop", 9).json()["detail"]
        assert edit("cut", 1, "soon").json()["detail"].startswith("'soon' cannot be used")
        missing = "review/web/..%2fserver.py", f"data/{thumbnail.parent.name}/9-9.jpg", "shapes?video=a&index=99"
        for path in ("result.json", *missing):
            assert client.get(path).status_code in (404, 422)
        refusal = client.post("export?revision=1", json={"format": "yolo", "classes": [1], "val": 2}).json()["detail"]
        assert "Validation share" in refusal and "--" not in refusal
        assert client.post("export?revision=1", json={"format": "csv", "classes": []}).status_code == 400
    assert coseg.load(painted.path).n_classes == 3


@pytest.mark.parametrize(("ending", "edits"), [("SIGINT", False), ("SIGHUP", True)])
def test_the_files_are_up_to_date_when_a_review_ends(painted, ending, edits):
    arguments = command_line("review", painted.path, "--no-browser")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment()) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            if edits:
                edit = {"name": "drop", "arguments": [1]}
                httpx.post(f"{address}edit?revision=1", json=edit, trust_env=False, timeout=30).raise_for_status()
        finally:
            server.send_signal(getattr(signal, ending))
    assert server.returncode == 0 and coseg.load(painted.path).n_classes == 3 - edits
    assert_files_follow(painted)
    assert ('"class 1"' in (painted.path / "report.html").read_text()) != edits
