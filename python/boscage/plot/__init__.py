"""Plots of a fitted estimator. Each draws on `ax`, or on a new figure, and returns the axes.

They need matplotlib.
"""

from boscage._extras import needing

with needing("matplotlib", "boscage.plot"):
    from boscage.plot._effects import contributions, partial_dependence
    from boscage.plot._training import importance, learning_curve
    from boscage.plot._tree import tree

__all__ = ["contributions", "importance", "learning_curve", "partial_dependence", "tree"]
