"""A drawing of one tree."""

import textwrap
from typing import Any

from matplotlib.axes import Axes

from boscage._docstrings import documented
from boscage._inspect.display import format_number
from boscage._inspect.tree_reader import Node, TreeReader
from boscage.plot._canvas import PLAIN, axes_or_new, model_of, shorten

_MAX_ENDS = 128
_MAX_LEAF_LINES = 6
_LINE_LENGTH = 22
# The room for one box at full font size, in inches.
_BOX_WIDTH, _BOX_HEIGHT = 1.6, 1.35
_FONT_SIZE = 8.5


@documented
def tree(estimator: Any, index: int = 0, *, max_depth: int | None = 3, ax: Axes | None = None) -> Axes:
    """Draw one tree. A row that meets a box's rule goes left.

    Parameters
    ----------
    $estimator
    index : int, default=0
        Which tree, counted from 0.
    max_depth : int >= 0 or None, default=3
        Splits below this depth are left out. At most 128 leaves can be drawn.
    $ax

    Returns
    -------
    $axes

    Examples
    --------
    $regressor
    >>> from boscage import plot
    >>> ax = plot.tree(model, 0, max_depth=2)
    """
    reader = TreeReader(model_of(estimator), max_levels=3)
    (index,) = reader.select(index)
    nodes = list(reader.walk(index, max_depth))
    ends = [node for node in nodes if node.values or node.depth == max_depth]
    if len(ends) > _MAX_ENDS:
        raise ValueError(
            f"{len(ends)} leaves are more than the {_MAX_ENDS} that can be drawn; lower max_depth"
        )
    x = {node.index: float(place) for place, node in enumerate(ends)}
    for node in reversed(nodes):
        if node.index not in x:
            x[node.index] = (x[node.left] + x[node.left + 1]) / 2

    levels = 1 + max(node.depth for node in nodes)
    width, height = _BOX_WIDTH * len(ends), _BOX_HEIGHT * levels
    room = 1 if ax is None else min(ax.bbox.width / width, ax.bbox.height / height) / ax.figure.dpi
    size = _FONT_SIZE * min(1, room)
    ax = axes_or_new(ax, max(width, 3) + 0.1, height + 0.4)
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size, "color": "black", **PLAIN}
    for node in nodes:
        box = {"boxstyle": "round,pad=0.35", "facecolor": _colour(node), "edgecolor": "0.55"}
        ax.text(x[node.index], node.depth, _label(reader, node, node.depth == max_depth), bbox=box, **style)
        if node.parent is not None:
            ax.plot([x[node.parent.index], x[node.index]], [node.depth - 1, node.depth], color="0.65", lw=1)
        if node.depth == 1:
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            ax.text((x[0] + x[node.index]) / 2, 0.5, "yes" if node.is_left else "no", bbox=backing, **style)
    ax.set(xlim=(-0.5, len(ends) - 0.5), ylim=(levels - 0.5, -0.5))
    ax.set_title(shorten(reader.title(index), 60), **PLAIN)
    ax.set_axis_off()
    return ax


def _colour(node: Node) -> str:
    if len(node.values) != 1:
        return "#f2f2f2" if node.values else "white"
    return "#fbdcd9" if sum(node.values.values()) > 0 else "#d9e8f5"


def _label(reader: TreeReader, node: Node, is_last_level: bool) -> str:
    cover = f"cover {format_number(node.cover)}"
    if node.values:
        lines = [shorten(text, _LINE_LENGTH) for text in reader.leaf_texts(node)]
        if len(lines) > _MAX_LEAF_LINES:
            lines[_MAX_LEAF_LINES - 1 :] = [f"and {len(lines) - _MAX_LEAF_LINES + 1} more"]
        return "\n".join([*lines, cover])
    if is_last_level:
        return f"more splits\n{cover}"
    rule = reader.rule(node)
    parts = [rule.subject, f"{rule.yes} {rule.operand}"] + [f"or {rule.exception}"] * rule.exception_left
    return "\n".join(textwrap.fill(shorten(part, 3 * _LINE_LENGTH), _LINE_LENGTH) for part in parts)
