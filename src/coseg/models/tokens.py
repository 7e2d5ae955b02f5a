"""Texts as SigLIP 2's text tower takes them."""

from pathlib import Path

from coseg.errors import CosegError
from coseg.files import Array
from coseg.models.store import SIGLIP, TOKENIZER, WEIGHTS
from coseg.models.weights import read_weights

LENGTH = 64  # it was trained on lower-case texts that were padded to this, and it attends to the padding


class Tokeniser:
    def __init__(self, models: Path) -> None:
        from sentencepiece import SentencePieceProcessor  # which only naming needs

        folder = SIGLIP.folder(models)
        try:
            self.pieces = SentencePieceProcessor(model_proto=(folder / TOKENIZER).read_bytes())
        except RuntimeError as error:
            raise CosegError(f"{folder / TOKENIZER} is damaged; delete it to download it again") from error
        self.weights = read_weights(folder / WEIGHTS) / "text_model.embeddings.token_embedding"

    def ids(self, text: str) -> list[int]:
        ids = [*self.pieces.encode(text.lower())[: LENGTH - 1], self.pieces.eos_id()]
        return [*ids, *[self.pieces.pad_id()] * (LENGTH - len(ids))]

    def __call__(self, text: str) -> Array:
        """(64, 768): the embedding of each token."""
        return self.weights.rows("weight", self.ids(text))
