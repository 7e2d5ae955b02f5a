"""Judging pictures against the everyday names and the user's own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coseg.errors import CosegError
from coseg.files import Array, digest, save_arrays
from coseg.models import graphs
from coseg.models.matcher import SCALE, Matcher
from coseg.naming.vocabulary import Vocabulary
from coseg.naming.votes import Vote
from coseg.resources import usable_cores
from coseg.result.layers import read_stored

PROMPT = "a photo of a {}."
TOWERS = ("picture_tower", "text_tower")
VOTE_WEIGHT = 5.0  # what a certain label of the detector's adds to the logits of its names
SYNONYM = 0.92  # the cosine from which a user's word is taken to be close to an everyday name
OFFERS = 5

# Probabilities among all everyday names.
CLEAR = 0.8  # from which more views would change nothing
NAMED = 0.5  # from which a name is given
PLAUSIBLE = 0.08  # by which a user's word must beat chance, which is its share of the names
ABSENT = 0.002  # under which more views would not make it fit
RIVALRY = 3.0  # how many times likelier another name may be than a user's word that fits


class Verdict(NamedTuple):
    name: str | None  # None where none fits well
    next_best: tuple[str, ...]
    certainty: float  # the probability of the name, or of another where none of the user's fits

    @property
    def is_clear(self) -> bool:
        return self.certainty >= CLEAR


class Namer:
    """Making one downloads and prepares the model, unless that has been done."""

    def __init__(
        self,
        models: Path,
        progress: Callable[[str, int, int], None],
        own: Sequence[str] = (),
        threads: int | None = None,
    ) -> None:
        self.vocabulary, self.own, self.progress = Vocabulary.read(), own, progress
        self.matcher = Matcher(models, threads or usable_cores())
        names, vocabulary = self.vocabulary.names, self.vocabulary
        self.everyday = self._prepared(models)
        self.own_embeddings = self._embed(own, "Reading the names")
        self.candidates = ~np.isin(names, list(vocabulary.groups))
        self.headings = {name: vocabulary.under(name) for name in (*vocabulary.general, *vocabulary.families)}
        cosines = self.own_embeddings @ self.everyday.T
        self.synonyms = [int(row.argmax()) if row.max() >= SYNONYM else None for row in cosines]
        self.covered = [vocabulary.under() if at is None else vocabulary.under(names[at]) for at in self.synonyms]

    def _embed(self, names: Sequence[str], step: str) -> Array:
        rows = []
        for row in self.matcher.embed_texts(map(PROMPT.format, names)) if names else ():
            rows.append(row)
            self.progress(step, len(rows), len(names))
        return np.reshape(rows, (len(names), -1)) if rows else np.zeros((0, self.everyday.shape[1]))

    def _prepared(self, models: Path) -> Array:
        """The everyday names' embeddings, which take a minute to make and are kept beside the graphs."""
        towers = [graphs.prepare_graph(tower, models).name for tower in TOWERS]
        path = graphs.prepared_path(f"names-{digest(towers, PROMPT, self.vocabulary.names)}.npz", models)
        if not path.exists():
            save_arrays(path, {"embeddings": self._embed(self.vocabulary.names, "Preparing the names")})
        try:
            return read_stored(path)["embeddings"]
        except CosegError as error:
            raise CosegError(f"{path} cannot be loaded; delete it and it will be built again") from error

    def _probabilities(self, embedding: Array, vote: Vote) -> tuple[Array, Array]:
        """Of each everyday name and of each of the user's words, for the mean `embedding` of some views."""
        plain = SCALE * self.everyday @ embedding
        logits = plain + VOTE_WEIGHT * vote.probability**2 * self.vocabulary.of_label(vote.label)
        total = np.logaddexp.reduce(logits[self.candidates])
        everyday = np.exp(logits - total) * self.candidates
        own = np.exp(SCALE * self.own_embeddings @ embedding - total)
        for place, synonym in enumerate(self.synonyms):
            if synonym is not None:  # "Leute" gains what "person" gains from "hiker" and from the detector
                own[place] *= everyday[self.covered[place]].sum() / np.exp(plain[synonym] - total)
        return everyday, own

    def _everyday_names(self, probabilities: Array) -> tuple[str | None, list[str], float]:
        shares = dict(zip(self.vocabulary.names, probabilities.tolist(), strict=True))
        families = {name: float(probabilities[members].sum()) for name, members in self.headings.items()}
        shares |= {name: families[name] for name in self.vocabulary.general}
        best, family = (max(table, key=table.__getitem__) for table in (shares, families))
        name = best if shares[best] >= NAMED else family if families[family] >= NAMED else None
        shares[family] = families[family]
        return name, sorted(shares, key=shares.__getitem__, reverse=True)[: OFFERS + 1], shares[best]

    def _own_names(self, everyday: Array, own: Array) -> tuple[str | None, list[str], float]:
        order = np.argsort(-own, kind="stable").tolist()
        plausible = [place for place in order if own[place] >= PLAUSIBLE + self.covered[place].mean()]
        rivals = {place: everyday[~self.covered[place]].max() for place in plausible}
        fitting = [place for place, rival in rivals.items() if RIVALRY * own[place] >= rival]
        for place in fitting[1:]:  # "duck" goes before "bird"
            narrow, broad = self.covered[place], self.covered[fitting[0]]
            if 0 < narrow.sum() < broad.sum() and broad[narrow].all():
                fitting[0] = place
        # Another name that is clear settles the matter as well as one of the user's does.
        certainty = own[fitting[0]] if fitting else self._everyday_names(everyday)[2] * (own.max() < ABSENT)
        return self.own[fitting[0]] if fitting else None, [self.own[place] for place in order[:OFFERS]], certainty

    def judge_among(self, embedding: Array, vote: Vote, alike: Array) -> Verdict:
        """The less a thing looks like anything, the more it is judged by the mean embedding of those `alike`."""
        *_, clarity = self._everyday_names(self._probabilities(embedding, vote)[0])
        return self.judge(clarity * embedding + (1 - clarity) * alike, vote)

    def judge(self, embedding: Array, vote: Vote) -> Verdict:
        everyday, own = self._probabilities(embedding, vote)
        name, offers, certainty = self._own_names(everyday, own) if self.own else self._everyday_names(everyday)
        if self.own and not name:
            offers = [*offers[: OFFERS - 2], *self._everyday_names(everyday)[1][:2]]
        elif not name and vote.label in offers and everyday[self.vocabulary.of_label(vote.label)].sum() >= CLEAR:
            name = vote.label  # it settles a split among the names that it covers, as in traffic of cars and vans
        return Verdict(name, tuple(each for each in dict.fromkeys(offers) if each != name)[:OFFERS], certainty)
