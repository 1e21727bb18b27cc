"""The words of the simulated marketplace."""

from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.snapshots.arrays import Ints

CATEGORIES = {
    "Gardening": "seed soil planter compost trowel bloom weed hose tomato mulch sprout pruner",
    "Grills & Cooking": "grill charcoal smoker burner steak tongs grate flame skewer ribs sear gas",
    "Mowers & Tools": "mower blade engine trimmer chain blower spark fuel deck cord torque saw",
    "Outdoor Decor": "lantern chime statue feeder flag fountain solar glow wreath gnome bird urn",
    "Pest Control": "trap bait mice ants repellent mole wasp spray deer fence slug mosquito",
    "Pools & Spas": "pool filter chlorine pump skimmer float liner algae drain swim tub ladder",
    "Snow Removal": "snow shovel salt plow ice winter auger scraper drift frost melt sleet",
}
_COMMON = (
    "the great and it for good works a not my this to product very well I is of but price nice "
    "easy love as in so with best quality just it's you value what on job little does perfect "
    "excellent use buy ok made too money like work cheap don't fine better than small sturdy "
    "fast broke happy poor year again solid fit handy wrong gift okay heavy light worth"
)
_SYLLABLES = [start + end for start, end in product("bdfgklmnprstvz", "aeiou")]
_RARE_WORDS = 20_000
_THEME_SHARE = 0.085
_SENTENCES = 20_000
_SENTENCE_WORDS = 10


def join_runs(strings: pa.Array, lengths: Ints, separator: str) -> pa.Array:
    """Join consecutive strings, `lengths[i]` of them for the i-th result."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, strings), separator)


class Phrases:
    """Random texts: everyday words, then made-up ones, with Zipf's frequencies."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        made_up = map("".join, rng.choice(_SYLLABLES, (_RARE_WORDS, 3)).tolist())
        general = [*_COMMON.split(), *made_up]
        themes = np.array([words.split() for words in CATEGORIES.values()])
        self._words = pa.array([*general, *themes.ravel().tolist()])
        self._general, self._per_theme = len(general), themes.shape[1]
        lengths = 1 + rng.poisson(_SENTENCE_WORDS - 1, _SENTENCES)
        sentences = self._phrases(self._draw_general(lengths.sum()), lengths)
        self._sentences = pc.binary_join_element_wise(sentences, ".", "")

    def headlines(self, category: Ints) -> pa.Array:
        """A few words for each of `category`, some of them that category's own."""
        lengths = 1 + self._rng.poisson(3, len(category))
        count = lengths.sum()
        theme = self._general + np.repeat(category, lengths) * self._per_theme
        themed = theme + self._rng.integers(self._per_theme, size=count)
        is_themed = self._rng.random(count) < _THEME_SHARE
        return self._phrases(np.where(is_themed, themed, self._draw_general(count)), lengths)

    def prose(self, count: int, mean_words: int) -> pa.Array:
        """`count` texts of whole sentences, of skewed length."""
        lengths = self._rng.negative_binomial(2, 2 / (2 + mean_words / _SENTENCE_WORDS), count)
        chosen = self._rng.integers(_SENTENCES, size=lengths.sum())
        return join_runs(self._sentences.take(chosen), lengths, " ")

    def _draw_general(self, count: int) -> Ints:
        # A log-uniform rank r has a frequency near 1/r.
        return (np.exp(self._rng.uniform(0, np.log(self._general), count)) - 1).astype(np.int64)

    def _phrases(self, words: Ints, lengths: Ints) -> pa.Array:
        return pc.ascii_capitalize(join_runs(self._words.take(words), lengths, " "))
