"""Each kind of doubt as a question, and what yes and no do."""

from dataclasses import dataclass
from pathlib import Path

from coseg.corrections import Corrections, quiet
from coseg.pipeline.steps import Progress
from coseg.result import edits
from coseg.result.doubts import Doubt, Kind

LABEL = "settle"  # with which the edits of the queue begin in the history


@dataclass(frozen=True)
class Question:
    title: str
    question: str
    yes: str
    no: str
    acts_on: bool = True  # the answer that changes something
    follows: bool = False  # that change runs a model


QUESTIONS: dict[Kind, Question] = {
    "track": Question("Doubtful track", "Is this an object?", "Keep it", "Drop it", acts_on=False),
    "suggestion": Question("Suggestion", "Is this an object?", "Accept it", "Dismiss it"),
    "break": Question("Broken track", "Are these two tracks one individual?", "Join them", "Leave them"),
    "lost": Question("Lost track", "Is it still in view after this frame?", "Follow it on", "Leave it", follows=True),
    "late": Question("Late start", "Is it in view before this frame?", "Follow it back", "Leave it", follows=True),
    "gap": Question("Gap", "Is it in view in the gap after this frame?", "Fill the gap", "Leave it", follows=True),
    "jump": Question("Jump", "Is this the same individual as before?", "Leave it", "Cut here", acts_on=False),
    "size": Question("Merge or loss of a part", "Are these masks right?", "Leave them", "Redraw them", False, True),
    "swap": Question("Possible swap", "Do the two keep their identities?", "Leave them", "Swap from here", False),
}


def is_slow(doubt: Doubt, yes: bool) -> bool:
    question = QUESTIONS[doubt.kind]
    return question.follows and yes == question.acts_on


def answer(
    result: Corrections, doubt: Doubt, yes: bool, models: Path | None = None, progress: Progress = quiet
) -> None:
    """Settle a doubt, as one edit."""
    question, track = QUESTIONS[doubt.kind], doubt.tracks[0]
    with result.editing(f"{LABEL} {question.title.lower()} {track}") as record:
        if doubt.kind == "suggestion":
            (edits.accept if yes else edits.dismiss)(record, [track])
        edits.settle(record, doubt.tracks, "track" if doubt.kind == "suggestion" else doubt.kind, doubt.index)
        if yes == question.acts_on:
            _put_right(result, doubt, models, progress)


def _put_right(result: Corrections, doubt: Doubt, models: Path | None, progress: Progress) -> None:
    record, track, numbers = result.record, doubt.tracks[0], result.video(doubt.video).frames
    frame = numbers[doubt.index]
    if doubt.kind == "track":
        edits.drop_tracks(record, [track])
    elif doubt.kind == "break":
        edits.join(record, doubt.tracks)
        edits.settle(record, [track], "jump", doubt.stop - 1)
    elif doubt.kind == "jump":
        edits.cut(record, track, frame)
        edits.settle(record, [track, record.last_track], "break", doubt.start)
    elif doubt.kind == "swap":
        edits.swap(record, track, doubt.tracks[1], frame)
    elif QUESTIONS[doubt.kind].follows:
        # Odd masks are redrawn from the last good one.
        frame = numbers[doubt.start] if doubt.kind == "size" else frame
        first, last = min(frame, numbers[doubt.start]), max(frame, numbers[doubt.stop - 1])
        result.mend(track, frame, first=first, last=last, models=models, progress=progress)
