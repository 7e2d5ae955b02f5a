"""Names for classes, from SigLIP 2 and from the detector."""

import logging
import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import command

import coseg
from coseg import CosegError, UsageError
from coseg.models import store
from coseg.models.labels import LABELS
from coseg.naming.classes import give_names
from coseg.naming.lists import read_names
from coseg.naming.namer import Verdict
from coseg.naming.vocabulary import Vocabulary

SHOWN = {"lawn": {"cat", "horse"}, "yard": {"cup"}, "path": {"horse"}, "park": {"cat", "cup"}}


def names_in(result):
    return {video: {row["class"] for row in result.table() if row["video"] == video} for video in SHOWN}


def class_in(result, video):
    (class_id,) = {track.class_id for track in result.tracks if track.video == video}
    return class_id


def test_naming_is_one_edit_and_spares_the_users_names(demo_copy):
    demo_copy.rename(class_in(demo_copy, "yard"), "Mine")
    before = demo_copy.classes
    assert "horse" in command("name", demo_copy.path)
    result = coseg.load(demo_copy.path)
    assert names_in(result) == {video: {name.replace("cup", "Mine") for name in own} for video, own in SHOWN.items()}
    assert "horse" in (result.path / "report.html").read_text()
    assert result.name() == {}
    assert result.undo() == "name classes" and result.classes == before


def test_own_names_in_any_language_and_a_class_that_fits_none(demo_copy):
    horse, cup = class_in(demo_copy, "path"), class_in(demo_copy, "yard")
    given = demo_copy.name(["Flugzeug", "Pferd", "猫", "chien"])
    assert sorted(given.values()) == ["Pferd", "猫"] and given[horse] == "Pferd"
    unnamed = demo_copy.record.classes[cup]
    assert unnamed.named_by is None and unnamed.name == f"class {cup}" and "cup" in unnamed.suggested_names


def test_two_classes_of_one_kind_get_different_names(painted):
    first, second, third = (entry.id for entry in painted.classes)
    painted.rename(first, "duck")
    with painted.editing() as record:
        given = give_names(record, dict.fromkeys((first, second, third), Verdict("duck", ("goose",), True)))
    assert given == {second: "duck 2", third: "duck 3"} and painted.record.classes[first].name == "duck"


def test_the_detectors_label_is_only_suggested(demo):
    offered = {entry.suggested_names: entry for entry in demo.classes}
    cat = offered["cat",]
    assert cat.named_by is None and {t.video for t in demo.tracks if t.class_id == cat.id} == {"lawn", "park"}


def test_the_size_is_stated_before_the_download_and_a_failure_changes_nothing(demo_copy, tmp_path, monkeypatch, caplog):
    said_before = []

    def refuse(*_, **__):
        said_before.append(caplog.text)
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with caplog.at_level(logging.WARNING), pytest.raises(CosegError, match="`coseg models download --naming"):
        demo_copy.name(models=tmp_path / "models")
    assert f"{store.SIGLIP.repository}, 1,505 MB" in said_before[0]
    assert not coseg.load(demo_copy.path).record.history


def test_naming_needs_the_sources(quick, painted, tmp_path):
    source = Path(shutil.copy(painted.video("a").source, tmp_path))
    result = coseg.segment(source, tmp_path / "out")
    source.unlink()
    assert "--videos PATH" in command("name", result.path, status=1)


def test_the_everyday_names():
    vocabulary = Vocabulary.read()
    assert 900 <= len(vocabulary.names) <= 1200
    assert [label for label in LABELS.values() if not vocabulary.of_label(label).any()] == []
    animals = set(np.array(vocabulary.names)[vocabulary.under("animal")])
    assert {"heron", "zebrafish", "mouse"} <= animals and "car" not in animals


@pytest.mark.parametrize(
    "text",
    [
        "grey heron\nÉtourneau\n",
        "\ufeffgrey heron\r\n\r\n  Étourneau \r\nGrey  Heron",
        "grey heron, E\u0301tourneau",
        '# seen in May\n"grey heron";"Étourneau";\n',
        "Pond survey,\nid,Species\n1,grey heron\n2,Étourneau\n",
        "name\tcount\tnote\ngrey heron\t3\tshy\nÉtourneau\t40\t\n",
    ],
)
def test_a_file_of_names_as_people_save_it(tmp_path, text):
    (path := tmp_path / "names.txt").write_bytes(text.encode())
    assert read_names(str(path)) == ("grey heron", "Étourneau")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("names.txt", None, "check the path"),
        ("names.txt", b"\n\n", "holds 0 names"),
        ("names.txt", "héron".encode("cp1252"), "save it as UTF-8"),
        ("names.xlsx", b"PK", "not plain text"),
        ("names.csv", b'"heron\nduck', "quotation marks"),
    ],
)
def test_a_list_that_cannot_be_read_is_named(tmp_path, name, content, words):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=f"{name}.*{words}"):
        read_names(str(tmp_path / name))
