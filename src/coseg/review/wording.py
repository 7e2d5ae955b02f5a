"""Messages in the page's terms: its fields and buttons in the place of the command's flags."""

import re

from coseg.errors import CosegError

# The export's options that the page has, with their labels.
LABELS = {
    "classes": "Classes",
    "min_confidence": "Least confidence",
    "reviewed": "Reviewed only",
    "keep_incomplete": "Keep incomplete frames",
    "drop_duplicates": "Leave out near duplicates",
    "every": "Every Nth frame",
    "val": "Validation share",
    "split_by": "Split by",
    "boxes": "Boxes in place of polygons",
    "images": "Images",
    "scale": "Pixels in a unit",
    "smooth": "Smoothing, in seconds",
}
PHRASES = {
    "mark them with `coseg edit --reviewed` or `--reviewed-video`": "mark tracks or whole videos as reviewed",
    "settle it with `coseg edit --accept` or `--dismiss`": "settle it in the queue",
    "draw the object again in `coseg review`": "mend the track there",
    "give the original's place with --videos PATH": "start the review again, and give it the original's place",
    ", or use `coseg edit --remove-video`": "",
    "hidden by --min-videos": "of a class that is in too few videos",
    "run again with --min-videos 1": "run again, keeping all classes",
    "--format": "the format",
    "--from": "the list of names",
}


def for_the_page(fault: str | Exception) -> str:
    message = fault.with_flags if isinstance(fault, CosegError) else str(fault) or type(fault).__name__
    for phrase, plain in PHRASES.items():
        message = message.replace(phrase, plain)
    flags = {"--" + name.replace("_", "-"): f"“{label}”" for name, label in LABELS.items()}
    return re.sub(r"(?<![\w/-])--[a-z-]+", lambda found: flags.get(found[0], found[0]), message)
