"""`coseg suggestions`."""

import coseg
from coseg.cli.arguments import Existing


def suggestions(out: Existing) -> None:
    """List the likely objects that have no track."""
    from coseg.cli import display
    from coseg.report.overview import thumbnail

    result = coseg.load(out)
    if not result.suggestions:
        display.say("There is no open suggestion.")
        return
    rows = [
        (
            *(each.id, each.video, each.kind, result.record.classes[each.class_id].name if each.class_id else None),
            *(each.confidence, f"{each.first_frame}-{each.last_frame}"),
            f"{','.join(map(str, each.box))}@{each.frame}",
            out / thumbnail(result.video(each.video), each),
        )
        for each in result.suggestions
    ]
    display.table(("id", "video", "kind", "class", "confidence", "frames", "box@frame", "picture"), rows, whole=True)
