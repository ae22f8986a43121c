"""A model's trees as text and as a data frame."""

from collections.abc import Iterable
from typing import Any

import narwhals as nw

from boscage._inspect.display import format_number
from boscage._inspect.tree_reader import Rule, TreeReader

_FRAME_COLUMNS = (
    *("tree", "round", "node", "depth", "left", "right", "cover"),
    *("rule", "feature", "threshold", "categories", "missing_left", "gain"),
    *("output", "value"),
)


def trees_to_text(reader: TreeReader, trees: int | Iterable[int] | None, max_depth: int | None) -> str:
    lines = []
    for tree in reader.select(trees):
        rules: dict[int, Rule] = {}
        for node in reader.walk(tree, max_depth):
            line = (
                reader.title(tree) if node.parent is None else rules[node.parent.index].branch(node.is_left)
            )
            if node.values or node.depth == max_depth:
                outcome = ", ".join(reader.leaf_texts(node)) or "..."
                line += f" -> {outcome} (cover {format_number(node.cover)})"
            else:
                rules[node.index] = reader.rule(node)
            lines.append("  " * node.depth + line)
    return "\n".join(lines)


def trees_to_frame(reader: TreeReader, trees: int | Iterable[int] | None, backend: Any) -> Any:
    records: list[dict[str, Any]] = []
    for tree in reader.select(trees):
        for node in sorted(reader.walk(tree), key=lambda node: node.index):
            record: dict[str, Any] = {
                "tree": tree,
                "round": reader.trees[tree].round,
                "node": node.index,
                "depth": node.depth,
                "left": node.left,
                "right": -1 if node.values else node.left + 1,
                "cover": node.cover,
            }
            if node.values:
                records += [record | {"output": k, "value": value} for k, value in node.values.items()]
                continue
            record |= {
                "rule": reader.rule(node).branch(left=True),
                "feature": _as_unicode(reader.feature_name(node)),
                "threshold": node.threshold,
                "categories": (levels := reader.categories(node)) and list(map(_as_unicode, levels)),
                "missing_left": node.missing_left,
                "gain": node.gain,
            }
            records.append(record)
    columns = {name: [record.get(name) for record in records] for name in _FRAME_COLUMNS}
    return nw.from_dict(columns, backend=backend).to_native()


def _as_unicode(text: str) -> str:
    """Arrow refuses the surrogates that stand for undecodable bytes."""
    return text.encode(errors="backslashreplace").decode()
