"""SigLIP 2 on pictures and texts."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from coseg.files import Array
from coseg.models.networks import resize
from coseg.models.runtimes import Runtime
from coseg.models.tokens import Tokeniser
from coseg.vision.vectors import unit

SIDE = 224
SCALE = 112.67  # the checkpoint's, from the cosine of a text and a picture to a logit


class Matcher:
    """Gives (768,) unit vectors. One input goes in at a time, so that its rounding does not depend on the others."""

    def __init__(self, models: Path, threads: int, int8: bool = True) -> None:
        self.runtime = Runtime(models, "cpu", threads, int8)

    def embed_picture(self, picture: Array) -> Array:
        """Of an (H, W, 3) uint8 RGB picture, which is stretched to a square."""
        return unit(self.runtime.run("picture_tower", resize(picture, (SIDE, SIDE))[None])[0][0])

    def embed_texts(self, texts: Iterable[str]) -> Iterator[Array]:
        tokeniser = Tokeniser(self.runtime.models)
        return (unit(self.runtime.run("text_tower", tokeniser(text)[None])[0][0]) for text in texts)
