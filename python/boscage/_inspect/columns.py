"""How each column was read, as records and as HTML."""

import html

from boscage._inspect.display import one_line
from boscage._tables.schema import Schema

_MOST_SHOWN = 100


def column_records(schema: Schema, most: int | None = None) -> list[dict[str, str]]:
    return [
        {"name": name, "kind": column.kind, "detail": column.describe()}
        for name, column in zip(schema.display_names[:most], schema.columns, strict=False)
    ]


def columns_html(schema: Schema) -> str:
    rows = [list(record.values()) for record in column_records(schema, _MOST_SHOWN)]
    if rest := len(schema.columns) - len(rows):
        rows.append([f"and {rest:,} more", "", "see columns_"])
    # The classes keep a notebook from reading dollar signs as mathematics.
    return (
        '<details class="tex2jax_ignore mathjax_ignore"><summary>How each column was read</summary><table>'
        + _row("th", ["Column", "Read as", ""])
        + "".join(_row("td", row) for row in rows)
        + "</table></details>"
    )


def _row(tag: str, texts: list[str]) -> str:
    cells = (f'<{tag} style="text-align: left">{html.escape(one_line(text))}</{tag}>' for text in texts)
    return f"<tr>{''.join(cells)}</tr>"
