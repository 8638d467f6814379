"""The classic thresholds of a histogram, each as the last bin of the lower class."""

import numpy as np

from histofit.arrays import Floats
from histofit.machine import importing

#: The most bins that the exhaustive search takes on, for each number of classes: about 3 million trials.
SEARCHED = {3: 256, 4: 256, 5: 90, 6: 50}


def otsu(counts: Floats) -> int:
    """scikit-image's Otsu threshold. Two bins must be occupied. O(bins)."""
    with importing:
        from skimage.filters import threshold_otsu

    return int(threshold_otsu(hist=(counts, np.arange(len(counts)))))


def multiotsu(counts: Floats, classes: int) -> list[int]:
    """scikit-image's multi-Otsu thresholds. As many bins as classes must be occupied.

    Its search costs bins^(classes − 1), so a long histogram is merged first, and each threshold
    is then moved to the Otsu threshold of its two classes until none moves.
    """
    with importing:
        from skimage.filters import threshold_multiotsu

    if classes == 2:
        return [otsu(counts)]
    occupied = np.flatnonzero(counts)
    span = np.arange(occupied[0], occupied[-1] + 1)
    step = -(-len(span) // SEARCHED[classes])
    merged = np.add.reduceat(counts, span[::step])
    if np.count_nonzero(merged) > classes:
        found = threshold_multiotsu(hist=(merged / merged.sum(), np.arange(len(merged))), classes=classes)
        cuts = span[0] + (found + 1) * step - 1
        if step == 1:
            return [int(cut) for cut in cuts]
    else:
        cuts = np.sort(occupied[np.argsort(-np.diff(occupied), kind="stable")[: classes - 1]])
    bounds = [0, *(int(cut) + 1 for cut in cuts), len(counts)]
    for _ in range(100):
        before = bounds.copy()
        for i in range(1, classes):
            pair = counts[bounds[i - 1] : bounds[i + 1]]
            if np.count_nonzero(pair) > 1:
                bounds[i] = bounds[i - 1] + otsu(pair) + 1
        if bounds == before:
            break
    return [bound - 1 for bound in bounds[1:-1]]


def triangle(counts: Floats) -> int:
    """The bin farthest below the line from the tallest bin to the foot of the longer tail. O(bins).

    Equal to scikit-image's `threshold_triangle`, which takes pixels and no histogram.
    """
    first, last = np.flatnonzero(counts)[[0, -1]]
    top = counts.argmax()
    tail = np.arange(last, top, -1) if top - first < last - top else np.arange(first, top)
    return int(tail[(counts[top] * np.arange(len(tail)) - len(tail) * counts[tail]).argmax()])
