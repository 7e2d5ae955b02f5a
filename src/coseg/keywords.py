"""Messages name the command's flags. An error that reaches a Python program names its keywords instead."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from coseg.errors import CosegError
from coseg.options import BUILT_IN, ExportOptions, Options

FIELDS = {**ExportOptions.model_fields, **Options.model_fields}
NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
# A command in backticks, or a flag with what may be its value: a number, a word, or all up to a colon.
MENTION = re.compile(rf"`[^`]*`|(?<![^\s(])--([a-z][a-z-]*)(?: (\S+(?=: )|{NUMBER}|\w+))?")


def _as_keyword(mention: re.Match[str]) -> str:
    if mention[0] == "--videos PATH":
        return "find_videos(PATH)"
    if not mention[1]:
        return mention[0]
    name, word = mention[1].replace("-", "_"), mention[2] or ""
    kind = FIELDS[name].annotation if name in FIELDS else None
    if re.fullmatch(rf"{NUMBER}|[A-Z]{{3,}}", word):
        return f"{name}={word}"
    if word in (*BUILT_IN, *get_args(kind)) or (word and mention.string.startswith(": ", mention.end())):
        return f"{name}={word!r}"
    alone = f"{name[3:]}=False" if name.startswith("no_") else f"{name}=True" if kind is bool else f"{name}="
    return f"{alone} {word}".rstrip()


@contextmanager
def keyword_errors() -> Iterator[None]:
    try:
        yield
    except CosegError as error:
        error.with_keywords = MENTION.sub(_as_keyword, error.with_flags)
        raise
