"""Entities where people look at them: as a column of a table, highlighted in a notebook, and as scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

from hf_fewner.formats.base import walk
from hf_fewner.formats.reader import collect_examples
from hf_fewner.formats.type_names import unify_types
from hf_fewner.progress import counted

from .evaluation.gold import check_gold, evaluate_on
from .files.datasets import is_frame
from .files.table import cell_text
from .redaction import MIN_SCORE, Redaction, to_hide
from .runtime.errors import InputError, warn
from .runtime.example import ScoredEntity
from .runtime.tagger import MinScore, Tagger, check_min_score, refuse_table

Tag = Callable[[list[str]], Iterable[list[ScoredEntity]]]
Column = list[list[dict[str, Any]]]  # the native entities of each text

_COLUMN = "entities"
_FIELDS = {"start": "int64", "end": "int64", "label": "string", "text": "string", "score": "float64"}
_ROWS_AT_ONCE = 1000


class Annotator(Tagger):
    """What the public pipeline and an export add to a tagger."""

    def annotate(self, dataset: Any, text_column: str = "text") -> Any:
        """A new `DataFrame`, `Dataset`, `IterableDataset` or dict of splits with a native record's `entities`.

        An entity is `{"start", "end", "label", "text", "score"}`, with its `source` if the model has rules.
        A cell that is None counts as an empty text.
        """
        if is_frame(dataset):
            return annotate_frame(self._wanted, dataset, text_column)
        return annotate(
            self._wanted, dataset, text_column, _FIELDS | ({"source": "string"} if self.config.rules else {})
        )

    def evaluate(
        self,
        gold: Any,
        *,
        min_score: MinScore = 0.0,
        format: str | None = None,
        encoding: str = "utf-8",
        text_column: str | None = None,
    ) -> dict[str, Any]:
        """The scores overall and `by_type`, as `fewner evaluate --json` prints them, and with its warnings.

        `gold` is labelled data in any form that `fit` takes, and the last three keywords are those of `fit`.
        """
        check_min_score(min_score)
        examples = collect_examples(gold, format=format, encoding=encoding, text_column=text_column)
        check_gold(examples, "the test set")
        examples = unify_types(examples, self.types)
        return evaluate_on(self, examples, min_score, noun="test set").scores.to_dict()

    def highlight(self, texts: str | Iterable[str]) -> str:
        """Tag the texts, and give them as HTML with their entities marked, which a notebook displays."""
        refuse_table(texts)
        texts = [texts] if isinstance(texts, str) else list(texts)
        return highlight(texts, self._wanted(texts), [*self.types, *self._forward_params.get("types", ())])

    def redact(self, texts: Any, *, types: Sequence[str] | None = None, min_score: float = MIN_SCORE) -> Any:
        """A text, a list or a Series, with placeholders such as `<person 1>`.

        Beside the entities, it hides each word that is in one with a probability of `min_score`.
        """
        refuse_table(texts)
        self.check_options(types, float(min_score))
        if isinstance(texts, str):
            return self.redact([texts], types=types, min_score=min_score)[0]
        is_series = hasattr(texts, "dropna")
        given = list(texts.dropna() if is_series else texts)
        done = (Redaction(*pair).text for pair in zip(given, to_hide(self, given, types, min_score), strict=True))
        return texts.astype(object).map(lambda _: next(done), na_action="ignore") if is_series else list(done)

    def _wanted(self, texts: list[str]) -> list[list[ScoredEntity]]:
        ignored = self._postprocess_params.get("ignore_labels", ())
        return [
            [entity for entity in found if entity.label not in ignored]
            for found in self.tag(texts, **self._forward_params)
        ]


def annotate(tag: Tag, dataset: Any, text_column: str, fields: Mapping[str, str] = _FIELDS) -> Any:
    """The dataset, or each of its splits, with native `entities`. An iterable one is tagged as it is read."""
    import datasets
    import pyarrow

    if isinstance(dataset, datasets.DatasetDict | datasets.IterableDatasetDict):
        return type(dataset)({name: annotate(tag, split, text_column, fields) for name, split in dataset.items()})
    if not isinstance(dataset, datasets.Dataset | datasets.IterableDataset):
        raise InputError(
            f"annotate takes a pandas DataFrame or a datasets.Dataset, and got a {type(dataset).__name__}. "
            "Convert it, or call the model on a list or a Series of texts."
        )
    added = datasets.Features({_COLUMN: [{name: datasets.Value(kind) for name, kind in fields.items()}]})
    kind = added.arrow_schema.field(_COLUMN).type
    column_of = partial(_column_of, tag, text_column)

    if isinstance(dataset, datasets.IterableDataset):
        return _annotate_stream(column_of, dataset, text_column, added)

    _check_columns(dataset.features.arrow_schema, text_column)
    if _COLUMN in dataset.features:
        dataset = dataset.remove_columns(_COLUMN)
    # Not `map`, whose cache cannot tell what a model has learned. The new fingerprint follows from the entities.
    chunks = []
    with datasets.utils.tqdm(total=len(dataset), desc="Tagging", unit=" rows") as progress:
        for batch in dataset.with_format(None).select_columns(text_column).iter(_ROWS_AT_ONCE):
            chunks.append(pyarrow.array(column_of(batch[text_column]), kind))
            progress.update(len(chunks[-1]))
    return dataset.add_column(_COLUMN, pyarrow.chunked_array(chunks, kind), feature=added[_COLUMN])


def annotate_frame(tag: Tag, frame: Any, text_column: str) -> Any:
    """A copy of the pandas DataFrame, with native `entities`."""
    import pandas

    names = list(frame.columns)
    if text_column not in names:
        raise _no_column(text_column, names)
    if names.count(text_column) > 1 or names.count(_COLUMN) > 1:
        raise InputError(f"several columns are named {text_column!r} or {_COLUMN!r}. Rename all but one.")
    if _COLUMN in names:
        if not all(map(_holds_entities, frame[_COLUMN].dropna())):
            raise InputError(f"the column {_COLUMN!r} holds something else, and would be lost. Rename it first.")
        warn(f"The DataFrame's own {_COLUMN} are replaced in the result.")
    column = frame[text_column]
    cells = [None if is_missing else cell for cell, is_missing in zip(column, column.isna(), strict=True)]
    parts = (cells[start : start + _ROWS_AT_ONCE] for start in range(0, len(cells), _ROWS_AT_ONCE))
    found = counted((row for part in parts for row in _column_of(tag, text_column, part)), "rows", len(cells))
    return frame.assign(**{_COLUMN: pandas.Series(list(found), index=frame.index, dtype=object)})


def _holds_entities(cell: Any) -> bool:
    items = cell.tolist() if hasattr(cell, "tolist") else cell  # a list comes back from Parquet as an array
    return isinstance(items, list | tuple) and all(
        isinstance(item, Mapping) and {"start", "end", "label"} <= item.keys() for item in items
    )


def _column_of(tag: Tag, text_column: str, cells: Iterable[Any]) -> Column:
    texts = [_text(cell, text_column) for cell in cells]
    return [
        [{**one.entity._asdict(), "text": text[one.start : one.end], **one.details()} for one in found]
        for text, found in zip(texts, tag(texts), strict=True)
    ]


def _annotate_stream(column_of: Callable[[Any], Column], stream: Any, text_column: str, added: Any) -> Any:
    import datasets
    import pyarrow

    # datasets has no public way to ask either.
    is_arrow = bool(getattr(getattr(stream, "_ex_iterable", None), "iter_arrow", None))
    format_type = getattr(getattr(stream, "_formatting", None), "format_type", None)
    own = stream.features or _first_features(stream, text_column, is_arrow)
    _check_columns(own.arrow_schema, text_column)
    features = datasets.Features({**{name: own[name] for name in own if name != _COLUMN}, **added})

    def to_lists(rows: Any) -> dict[str, Any]:
        # A batch lacks a column that none of its rows has.
        return {_COLUMN: column_of(rows.get(text_column) or [None] * len(next(iter(rows.values()))))}

    def to_table(rows: Any) -> Any:
        cells = rows[text_column].to_pylist() if text_column in rows.column_names else [None] * len(rows)
        field = added.arrow_schema.field(_COLUMN)
        kept = rows.select([name for name in rows.column_names if name != _COLUMN])
        return kept.append_column(field, pyarrow.array(column_of(cells), field.type))

    # In writing a stream of Python rows, datasets types each row anew, so only Arrow keeps the type of an empty list.
    how = {"batched": True, "batch_size": _ROWS_AT_ONCE}
    if not is_arrow:
        tagged = stream.with_format(None).map(to_lists, features=features, **how)
    elif stream.features:
        tagged = stream.with_format("arrow").map(to_table, **how).cast(features)  # which decodes images and the like
    else:
        tagged = stream.with_format("arrow").map(to_table, features=features, **how)
    return tagged.with_format(format_type)


def _first_features(stream: Any, text_column: str, is_arrow: bool) -> Any:
    """What the first rows show of a stream that states no features. They describe the rows, and change no value."""
    import datasets
    import pyarrow

    def type_of(cells: list[Any]) -> Any:
        try:
            return pyarrow.array(cells).type
        except (pyarrow.ArrowException, OverflowError):  # as for numbers among texts
            return pyarrow.string()

    rows: Any = next(iter(stream.with_format("arrow" if is_arrow else None).iter(_ROWS_AT_ONCE)), {text_column: []})
    schema = pyarrow.schema({name: type_of(rows[name]) for name in rows}) if isinstance(rows, dict) else rows.schema
    features = datasets.Features.from_arrow_schema(schema)
    if features.get(text_column) == datasets.Value("null"):
        features[text_column] = datasets.Value("string")
    return features


def _check_columns(schema: Any, text_column: str) -> None:
    if text_column not in schema.names:
        raise _no_column(text_column, schema.names)
    if _COLUMN not in schema.names:
        return
    item = getattr(schema.field(_COLUMN).type, "value_type", None)
    if item != "null" and not {"start", "end", "label"} <= set(getattr(item, "names", ())):
        raise InputError(f"the column {_COLUMN!r} holds something else, and would be lost. Use rename_column first.")
    warn(f"The dataset's own {_COLUMN} are replaced in the result.")


def _no_column(text_column: str, names: Iterable[object]) -> InputError:
    return InputError(f"there is no column {text_column!r}. Pass one of {', '.join(map(str, names))} as text_column.")


def _text(cell: Any, column: str) -> str:
    if (text := cell_text(cell)) is None:
        raise InputError(f"the column {column!r} holds a {type(cell).__name__}. Pass one of strings as text_column.")
    return text


_ROUNDED = "padding: 0.15em 0.3em; border-radius: 4px"
_GOLDEN_ANGLE = 137.5  # so that the hues of any number of types lie far apart


class Html(str):
    """HTML that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return str(self)


def highlight(texts: Sequence[str], results: Sequence[Sequence[ScoredEntity]], types: Sequence[str]) -> Html:
    """A paragraph for each text, with the pipeline's entities marked in their types' colours."""
    hues = {name: round(index * _GOLDEN_ANGLE + 45) % 360 for index, name in enumerate(types)}
    paragraphs = []
    for text, entities in zip(texts, results, strict=True):
        content = ""
        for piece, one, is_end in walk(text, entities):
            content += _escape(piece)
            if one and is_end:
                content += f" <small><b><bdi>{_escape(one.label)}</bdi></b></small></mark>"
            elif one:
                style = f"background: hsl({hues[one.label]}, 85%, 85%); color: #111; {_ROUNDED}"
                content += f'<mark style="{style}" title="{one.score:.2f}">'
        paragraphs.append(f'<p dir="auto" style="line-height: 2; white-space: pre-wrap">{content}</p>')
    return Html(f'<div class="tex2jax_ignore mathjax_ignore">{"".join(paragraphs)}</div>')


def _escape(text: str) -> str:
    # A notebook would take the text between two dollar signs for a formula, unless elements part them.
    return escape(text).replace("$", "<span>$</span>").encode(errors="backslashreplace").decode()
