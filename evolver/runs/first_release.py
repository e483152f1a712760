"""The first release kept Gymnasium's returns on a scale of its own. This puts a checkpoint's back into returns."""

from collections.abc import Callable
from typing import Any

SCORE_FIELDS = ("fitness", "scores", "form", "peak", "record")  # of a search's state


def rescale_snapshot(fields: dict[str, Any], as_return: Callable[[float], float]) -> None:
    """Change the fields of a stored snapshot, in place. `as_return` is a straight line."""
    offset = as_return(0.0)
    slope = as_return(1.0) - offset
    search = fields["search"]
    for name in search.keys() & SCORE_FIELDS:
        search[name] = slope * search[name] + offset
    if "merit" in search:  # it is a sum of differences
        search["merit"] = slope * search["merit"]
    tally = fields["champion"]["tally"]
    count, total, square = tally["trials"], tally["total_score"], tally["total_square"]
    tally["total_score"] = slope * total + offset * count
    tally["total_square"] = slope**2 * square + 2 * slope * offset * total + offset**2 * count
