"""Whether a run's embeddings can be compared with those that a result holds."""

from coseg.models.store import DETR, DINO
from coseg.options import Options, flag
from coseg.result.record import Record

COMPARABLE = ("method", "features", "words")


def embedding_models(options: Options) -> list[str]:
    if options.method == "hybrid":
        return [DINO.repository, DETR.repository]  # the detector's label is part of the embedding
    return [DINO.repository] if options.features == "deep" else []


def mismatch(record: Record, options: Options) -> str:
    """Why `options` give embeddings of another kind than `record` holds, and what to do; "" if they do not."""
    own = options.own()
    for name in COMPARABLE:
        if (was := record.options.get(name)) != own.get(name):
            return f"was made with {flag(name)} {was}; use that"
    # A model that has been added since only widens the embeddings.
    if foreign := [name for name in record.embedding_models if name not in embedding_models(options)]:
        return f"holds embeddings of {', '.join(foreign)}, which this coseg does not use; use the coseg that made it"
    return ""
