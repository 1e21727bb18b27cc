"""What a column's name suggests. The patterns match names as `words_of` gives them."""

import re
from functools import lru_cache

LABEL = re.compile(
    r".*\b(label(s|led|ed)?|class(es)?|targets?|category|ground truth)\b.*"
    r"|y( (true|pred|clean|noisy|train))?"
)
BOOKKEEPING = re.compile(
    r"(.* )?(id|ids|idx|index|key|uid|uuid)|(id|index|unnamed|level) \d+|index level \d+"
    r"|(node|row) ?(id|idx|index|no|num|number)?|"
    r"|.*\b(split|mask|fold)s?\b.*|(is |in )?(train|training|val|valid|validation|test)"
)

_PRODUCT_CODE = r"bar ?code|ean|upc|gtin|isbn|sku|mpn|asin|plu"
CODE = re.compile(
    rf"(.* )?({_PRODUCT_CODE}|issn|pmid|zip|post ?code|phone|timestamp|id)s?"
    r"( (\d+|code|no|number))?|(.* )?(code|ref|reference|serial)|(created|updated|modified)( at)?"
    r"|(.* )?(item|art|article|product|part|model|serial|order|account|customer)"
    r" ?(no|nr|num|number)"
)
"""An identifier, unless its values are small: in a table of word counts, "phone" is a word."""

_MONEY_AND_STOCK = r"prices?|stock|inventory"
CATALOGUE = re.compile(rf".*\b({_PRODUCT_CODE}|{_MONEY_AND_STOCK}|product|item name)\b.*")
"""A column that shows the nodes to be products."""
TRADE = re.compile(
    rf".*\b({_MONEY_AND_STOCK}|cost|msrp|rrp|discount|tax|vat|margin|quantity|qty|sales|sold"
    r"|orders|revenue|views|ratings?|reviews?|rank|position|shipping|download|grams|weight|length"
    r"|width|height|depth)\b.*"
)
"""A number that every catalogue has, and that says little about what a product is."""

_OF_THE_NODE = (
    r"((product|item|article|listing|paper|page|post|book|movie|job|review|short|long|full) ?)*"
)
_FORMAT = r"( (html|text|plain|short|long|en|\d+))*"
NAME = re.compile(rf"{_OF_THE_NODE}name{_FORMAT}")
TITLE = re.compile(rf"{_OF_THE_NODE}(title|subtitle|headline){_FORMAT}")
DESCRIPTION = re.compile(
    rf"{_OF_THE_NODE}(description|desc|summary|abstract|body|content|details|overview|synopsis"
    rf"|bio|text|features|bullet points?){_FORMAT}"
)


@lru_cache(1 << 16)  # Each name is tried against several patterns, and a table may have thousands.
def words_of(name: str) -> str:
    """In lower case and joined by spaces: "paperID_2" gives "paper id 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def suggests(name: str, *patterns: re.Pattern[str]) -> bool:
    """Whether a column's name fits any of the patterns."""
    words = words_of(name)
    return any(pattern.fullmatch(words) for pattern in patterns)
