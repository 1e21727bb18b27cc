"""What each column of a node table is for. No label, id or split may pass as a feature."""

from collections.abc import Sequence
from dataclasses import dataclass

from noisygraph.builders.tables import headings
from noisygraph.builders.tables.contents import counts_rows, holds_codes, is_small
from noisygraph.builders.tables.headings import suggests, words_of
from noisygraph.builders.tables.inputs import Inputs, choose_inputs
from noisygraph.builders.tables.numbers import holds_lists, holds_numbers
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import Table
from noisygraph.snapshots.support.errors import InputError


@dataclass(frozen=True)
class Roles:
    """Columns of the node table, as spelt in the file."""

    id: str
    label: str | None
    split: str | None
    texts: tuple[str, ...]
    features: tuple[str, ...]
    reasons: dict[str, str]
    """Why a column is not used, where there is something to say."""

    @property
    def used(self) -> list[str]:
        """Every column that shapes the graph."""
        names = self.id, self.label, self.split, *self.texts, *self.features
        return [name for name in names if name]


def assign_roles(table: Table, settings: TableSettings) -> Roles:
    """Find the columns that the settings name, and the usual ones where they name none."""
    key = table.require(settings.id_column, "--id-column")
    label = _optional(table, settings.label_column, "label")
    split = _optional(table, settings.split_column, "split")
    texts = _named(table, settings.text_column, "--text-column")
    features = _named(table, settings.feature_columns, "--feature-columns")
    if texts is None and features is None and (usual := table.find("text")):
        texts = [usual]
    rest = [name for name in table.columns if name not in (key, label, split, *(texts or ()))]
    if label is None and settings.label_column is None:
        _refuse_unnamed_label(table, rest)
    barred: dict[str, str] = {}
    if features is None:
        barred = {name: why for name in rest if (why := _objection(table, name, (label, split)))}
        inputs = choose_inputs(table, [name for name in rest if name not in barred], texts, label)
    else:
        inputs = Inputs(features, texts or ())
    reasons = barred | inputs.reasons
    roles = Roles(key, label, split, tuple(inputs.texts), tuple(inputs.numbers), reasons)
    # An id may double as the label or the text; no other column has two uses.
    others = roles.used[1:]
    if len(set(others)) < len(others) or key in roles.features:
        twice = next(name for name in roles.used if roles.used.count(name) > 1)
        raise InputError(
            f"The column {twice!r} is named for two uses. An id, a label or a split cannot also "
            "be a feature: name it once."
        )
    return roles


def _optional(table: Table, name: str | None, usual: str) -> str | None:
    if name is None:
        return table.find(usual)
    return table.require(name, f"--{usual}-column") if name else None


def _named(table: Table, names: Sequence[str] | None, option: str) -> list[str] | None:
    if names is None:
        return None
    if not all(map(table.find, names)) and (whole := table.find(",".join(names))):
        return [whole]  # One column with a comma in its name.
    return [table.require(name, option) for name in names]


def _refuse_unnamed_label(table: Table, names: list[str]) -> None:
    for name in names:
        if _may_be_label(table, name):
            raise InputError(
                f"{table.file} has no column 'label', and {name!r} may hold the labels. Pass "
                f"--label-column {name!r}, or --label-column '' if the nodes have none."
            )


def _objection(table: Table, name: str, secrets: tuple[str | None, ...]) -> str | None:
    """Why a column gives no features unless the user names it."""
    words = f" {words_of(name)} "
    # Such as species_code beside the label species.
    is_recoded = any(f" {words_of(secret)} " in words for secret in secrets if secret)
    if is_recoded or _may_be_label(table, name):
        return "may give away the label or the split"
    is_index = name in table.index_columns or counts_rows(table, name)
    if is_index or suggests(name, headings.BOOKKEEPING) or _is_code(table, name):
        return "bookkeeping"
    return None


def _is_code(table: Table, name: str) -> bool:
    if suggests(name, headings.CODE):
        return not (holds_lists(table, name) or is_small(table, name))
    return holds_codes(table, name)


def _may_be_label(table: Table, name: str) -> bool:
    words = words_of(name)
    if words.startswith("y") and (x := table.find("x" + words[1:])) and holds_numbers(table, x):
        return False  # A coordinate.
    return suggests(name, headings.LABEL)
