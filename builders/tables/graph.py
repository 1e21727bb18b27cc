"""Two tables as a graph that keeps every node, in the file's order."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from noisygraph.builders.assembly import Origins, RawGraph, assemble
from noisygraph.builders.featuriser import as_displayed, for_recipe, make_features
from noisygraph.builders.labels import Labels, read_labels
from noisygraph.builders.splits import (
    GivenSplits,
    member_fields,
    read_split_members,
    read_split_names,
)
from noisygraph.builders.tables.columns import (
    FILL_IT_IN,
    Inputs,
    add_numbers,
    choose_texts,
    holds_numeric_features,
    joined_text,
    main_text,
)
from noisygraph.builders.tables.edges import read_edges
from noisygraph.builders.tables.guards import Guard, is_named_like_label, words_of
from noisygraph.builders.tables.ids import one_row_per_id, read_ids, refuse_row_of_sums
from noisygraph.builders.tables.numbers import NumberReader, holds_numbers
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import Table, is_string, named_columns, read_table
from noisygraph.builders.values import name_after
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError

_MOST_NAMES_IN_RECIPE = 20


def build_from_tables(files: Mapping[str, Path], settings: TableSettings, seed: int) -> Snapshot:
    """Build the graph of the files "nodes" and "edges". Its recipe names the chosen columns."""
    table = read_table(files["nodes"], {"id_column": settings.id_column}, settings.encoding)
    if not len(table):
        raise InputError(f"{table.file} has no row under its header. Name a table of nodes.")
    key = table.require(settings.id_column, "id_column")
    label, splits = _label_column(table, key, settings), _split_columns(table, settings)
    roles = [key, *filter(None, [label]), *splits]
    table = read_ids(table, key)
    refuse_row_of_sums(table, key, label)

    inputs, reader = _choose_inputs(table, roles, _labels(table, label, settings), settings)
    used = [*roles, *inputs.texts, *inputs.numbers]
    whole, table = table, one_row_per_id(table, key, used[1:])
    kept = np.isin(whole.origin, table.origin) if len(table) < len(whole) else slice(None)
    numbers = {name: block[kept] for name, block in inputs.numbers.items()}
    texts = joined_text(table, inputs.texts) if inputs.texts else None
    features = make_features(numbers, texts, settings)
    if inputs.texts and features.matrix is None and settings.text_column:
        raise InputError(
            f"{table.file}: {' + '.join(map(repr, inputs.texts))} holds no word that nodes share. "
            "Name another column with `text_column`, or '' to go without."
        )
    others = [name for name in table.columns if name not in used]
    titles = (name for name in others if is_string(table.columns[name].type))
    display = main_text([*inputs.texts, *titles]) or next(iter(inputs.texts), None)

    edges = read_edges(files["edges"], table.columns[key], settings)
    chosen = {
        "split_column": tuple(splits),
        "text_column": tuple(inputs.texts),
        "feature_columns": tuple(numbers),
        "weight_column": edges.weight_column or "",
    }
    as_read = settings.model_copy(update=chosen | {"decimal": reader.decimal})
    raw = RawGraph(
        keys=table.columns[key],
        ends=edges.ends,
        weights=edges.weights,
        features=features.matrix,
        vocabulary=features.vocabulary,
        labels=_labels(table, label, settings),
        public_splits=_read_splits(table, splits),
        texts=as_displayed(joined_text(table, [display])) if display else None,
        graph_fields=features.graph_fields(
            as_read,
            widths=tuple(block.shape[1] for block in numbers.values()),
            display_column=display,
        ),
        origins=Origins(
            ids=[key],
            words=inputs.texts if features.matrix else [],
            numbers=list(numbers),
            weights=[edges.weight_column] if edges.weight_column else [],
            texts=[display] if display else [],
            unread={n: inputs.unread.get(n) for n in others if n != display} | edges.unread,
        ),
        sources=[Source.of(role, file) for role, file in files.items()],
        dropped=[*table.dropped, *features.dropped, *edges.dropped],
        notes={"embeddings_from": for_recipe(settings).encoder} if settings.encoder else {},
        portable=not settings.encoder,
    )
    if len(numbers) > _MOST_NAMES_IN_RECIPE:  # Too many to list. A replay chooses the same.
        chosen["feature_columns"] = settings.feature_columns  # type: ignore[assignment]
    recipe = for_recipe(settings.model_copy(update=chosen))
    return assemble(raw, "tables", recipe, seed, name=name_after(files["nodes"], "tables"))


def _label_column(table: Table, key: str, settings: TableSettings) -> str | None:
    if (name := settings.label_column) is not None:
        return table.require(name, "label_column") if name else None
    if usual := table.find("label"):
        return usual
    named = (*(settings.text_column or ()), *(settings.feature_columns or ()))
    taken = {key, *map(table.find, named)}
    for name in table.columns:
        if name not in taken and is_named_like_label(table, name):
            raise InputError(
                f"{table.file} has no column 'label', and {name!r} may hold the labels. Set "
                f"`label_column` to {name!r}, or to '' if the nodes have none."
            )
    return None


def _labels(table: Table, column: str | None, settings: TableSettings) -> Labels | None:
    if column is None:
        return None
    return read_labels(table.text(column), column, unknown=settings.unknown_labels)


def _split_columns(table: Table, settings: TableSettings) -> list[str]:
    """`split`, or `split_0`, `split_1` and so on, or masks such as `train_mask`."""
    if settings.split_column is not None:
        return named_columns(table.file, table.columns, settings.split_column, "split_column")
    if usual := table.find("split"):
        return [usual]
    names = {name: re.fullmatch(r"split (\d+)", words_of(name)) for name in table.columns}
    numbered = {name: int(match[1]) for name, match in names.items() if match}
    if columns := [name for name in numbered if not holds_numbers(table, name)]:
        return sorted(columns, key=numbered.__getitem__)
    masks = [name for name in member_fields(table.columns) if holds_numbers(table, name)]
    # Among word counts, "train" and "test" are words.
    is_explicit = any(" " in words_of(name) for name in masks)
    return masks if is_explicit or (len(masks) > 1 and _are_disjoint_masks(table, masks)) else []


def _are_disjoint_masks(table: Table, columns: list[str]) -> bool:
    reader = NumberReader(table)
    masks = np.hstack([reader.read(name).values for name in columns])
    return bool(np.isin(masks, (0, 1)).all() and (masks.sum(axis=1) == 1).mean() > 0.5)


def _read_splits(table: Table, columns: list[str]) -> GivenSplits | None:
    if columns and member_fields(columns) == columns and holds_numbers(table, columns[0]):
        reader = NumberReader(table)
        masks = {name: reader.read(name).complete(0, FILL_IT_IN)[:, 0] for name in columns}
        return read_split_members(masks, len(table))
    return read_split_names({n: table.text(n) for n in columns}, table.place) if columns else None


def _choose_inputs(
    table: Table, roles: list[str], labels: Labels | None, settings: TableSettings
) -> tuple[Inputs, NumberReader]:
    """`roles` are the id, and then the label and the splits."""
    texts = named_columns(table.file, table.columns, settings.text_column or (), "text_column")
    numbers = named_columns(
        table.file, table.columns, settings.feature_columns or (), "feature_columns"
    )
    # An id may double as the label or the text; no other column has two uses.
    uses = [*roles[1:], *texts, *numbers]
    if len(set(uses)) < len(uses) or roles[0] in numbers:
        twice = next((name for name in uses if uses.count(name) > 1), roles[0])
        raise InputError(
            f"The column {twice!r} is named for two uses. An id, a label or a split cannot also "
            "be a feature: name it once."
        )
    reader, fill = NumberReader(table, settings.decimal), settings.fill_missing
    if settings.feature_columns:
        blocks = {name: reader.read(name).complete(fill, FILL_IT_IN) for name in numbers}
        return Inputs(texts, blocks), reader

    guard = Guard(table, labels, roles[1:])
    rest = [name for name in table.columns if name not in (roles[0], *uses)]
    is_numeric = {name: holds_numeric_features(table, name) for name in rest}
    inputs = Inputs(texts)
    if settings.text_column is None and settings.feature_columns is None:
        inputs = choose_texts(table, [name for name in rest if not is_numeric[name]], guard)
    if settings.feature_columns is None:
        add_numbers(inputs, [name for name in rest if is_numeric[name]], reader, guard, fill)
    return inputs, reader
