"""Names for classes, from SigLIP 2 and from the detector."""

import logging
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from references import siglip
from scenes import command, iou, without_workers
from skimage import data

import coseg
from coseg import CosegError, UsageError
from coseg.demo import CLIPS, Actor, stage
from coseg.methods.base import Linked
from coseg.models import store
from coseg.models.labels import LABELS
from coseg.models.matcher import SCALE, Matcher
from coseg.models.networks import resize
from coseg.models.store import models_folder
from coseg.models.tokens import Tokeniser
from coseg.naming.classes import give_names
from coseg.naming.lists import read_names
from coseg.naming.namer import Verdict
from coseg.naming.vocabulary import Vocabulary
from coseg.pipeline.finding import regroup
from coseg.result.spans import Span


def classes_by_kind(demo):
    """The class that covers most of each kind that the demo's clips truly show."""
    found = {}
    for video in ("lawn", "park"):
        ground, actors = CLIPS[video]
        _, shown = next(stage(ground, actors, 2))
        for number, actor in enumerate(actors, 1):
            found[actor.kind] = 1 + int(np.bincount(demo.masks[video][0][shown == number])[1:].argmax())
    return found


def test_naming_is_one_edit_and_spares_the_users_names(demo_copy):
    classes = classes_by_kind(demo_copy)
    demo_copy.rename(classes["cup"], "Mine")
    before = demo_copy.classes
    assert "horse" in command("name", demo_copy.path)
    result = coseg.load(demo_copy.path)
    names = {kind: result.record.classes[class_id].name for kind, class_id in classes.items()}
    assert names == {"cat": "cat", "horse": "horse", "cup": "Mine"}
    assert "horse" in (result.path / "report.html").read_text()
    assert result.name() == {}
    assert result.undo() == "name classes" and result.classes == before


def test_own_names_in_any_language_and_a_class_that_fits_none(demo_copy):
    cat, horse, cup = map(classes_by_kind(demo_copy).get, ("cat", "horse", "cup"))
    assert demo_copy.name(["Flugzeug", "Pferd", "猫", "chien"]) == {horse: "Pferd", cat: "猫"}
    unnamed = demo_copy.record.classes[cup]
    assert unnamed.named_by is None and unnamed.name == f"class {cup}" and "cup" in unnamed.suggested_names


def test_two_classes_of_one_kind_get_different_names(painted):
    first, second, third = (entry.id for entry in painted.classes)
    painted.rename(first, "duck")
    with painted.editing() as record:
        given = give_names(record, dict.fromkeys((first, second, third), Verdict("duck", ("goose",), 0.9)))
    assert given == {second: "duck 2", third: "duck 3"} and painted.record.classes[first].name == "duck"


def test_the_detectors_label_is_only_suggested(demo):
    cat = demo.record.classes[classes_by_kind(demo)["cat"]]
    assert cat.named_by is None and cat.suggested_names == ("cat",)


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
        'name,note\n"grey\nheron",shy; alone\nÉtourneau,\n',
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


def test_the_towers_agree_with_their_reference():
    folder = models_folder()
    store.SIGLIP.fetch(folder)
    matcher, tokeniser, text = Matcher(folder, 2), Tokeniser(folder), "a photo of a Kätzchen."
    picture = resize(data.chelsea(), (224, 224))
    expected = siglip(folder, picture, tokeniser.ids(text))
    assert matcher.embed_picture(picture) @ expected.picture > 0.98
    assert next(matcher.embed_texts([text])) @ expected.text > 0.98
    assert expected.scale == pytest.approx(SCALE, abs=0.01)


def test_find_keeps_only_its_kinds_and_says_which_is_absent(demo, tmp_path):
    clips = [demo.video(name).source for name in ("lawn", "yard")]
    cache = shutil.copytree(demo.path / ".coseg" / "cache", tmp_path / "cache")
    said = command("run", *clips, "-o", tmp_path / "out", "--cache", cache, "--find", "Pferd, giraffe")
    assert "no track was found of: giraffe\n" in said
    result = coseg.load(tmp_path / "out")
    assert [(row["video"], row["class"]) for row in result.table()] == [("lawn", "Pferd")]
    assert [entry.name for entry in result.classes] == ["Pferd"] and not np.any(result.masks["yard"][:])
    assert iou(result.masks["lawn"][9] > 0, demo.masks["lawn"][9] == classes_by_kind(demo)["horse"]) > 0.9
    result.rename("Pferd", "Blitz")
    with without_workers():
        later = coseg.apply(result, demo.video("path").source, tmp_path / "later", cache=cache)
    assert [(row["class_id"], row["class"]) for row in later.table()] == [(result.classes[0].id, "Blitz")]


def test_find_takes_in_what_stands_still(models, tmp_path):
    """The cat is no class of the run's, and the detector has another word for it."""
    actors = [Actor("horse", (0.2, 0.28), (0.7, 0.28)), Actor("horse", (0.7, 0.75), (0.7, 0.75))]
    actors.append(Actor("cat", (0.2, 0.75), (0.2, 0.75)))
    pictures, truth = map(np.array, zip(*stage("gravel", actors, 16, pan=0), strict=True))
    with without_workers():
        result = coseg.segment({"field": pictures}, tmp_path / "out", find=["horse", "Katze"])
    assert sorted(row["class"] for row in result.table()) == ["Katze", "horse", "horse"]
    assert iou(result.masks["field"][8] > 0, truth[8] > 0) > 0.8


@pytest.mark.parametrize("options", [{"find": " , "}, {"find": "dog", "classes": 2}])
def test_a_find_that_has_no_meaning_is_refused(tmp_path, options):
    with pytest.raises(UsageError, match="find="):
        coseg.segment(tmp_path, tmp_path / "out", **options)


def test_find_settles_what_the_method_doubts():
    """Of 40 frames at 10 a second: each piece's frames, confidence, suggestion, name and the name's probability."""
    cases = [
        (5, 0.9, None, "dog", 0.2),  # a sure track, however short
        (40, 0.1, "still", "dog", 0.8),  # recognised
        (40, 0.1, "movement", "dog", 0.2),  # doubted twice
        (5, 0.1, None, "dog", 0.8),  # glimpsed
        (40, 0.9, None, None, 0.8),  # something else
    ]
    lengths, confidence, suggested, names, certainty = zip(*cases, strict=True)
    suggestions = {piece: kind for piece, kind in enumerate(suggested, 1) if kind}
    item = SimpleNamespace(
        frames={"time": np.arange(40) / 10},
        spans=[Span(piece, 0, length) for piece, length in enumerate(lengths, 1)],
        linked=Linked(np.arange(5), np.array(confidence), np.eye(5), [], suggestions),
    )
    verdicts = {piece: Verdict(name, (), certainty[piece - 1]) for piece, name in enumerate(names, 1)}
    regroup(item, verdicts, ["ball", "dog"], photos=False)
    assert [span.piece for span in item.spans] == [1, 2, 3, 4] and set(item.linked.groups[:4]) == {1}
    assert item.linked.suggestions == {3: "movement", 4: "still"}
    assert item.linked.confidence[:4].tolist() == [0.9, 0.8, 0.1, 0.1]
