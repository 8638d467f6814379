"""The phases of an image free of noise, which need no fit."""

import numpy as np

from histofit.arrays import Floats


def lever_rule(counts: Floats, x: Floats, levels: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Means, widths and components of `count` phases made of the `levels`, which are among `x`.

    A pixel between two levels counts for each by its nearness. Where there are more levels than
    phases, the neighbours whose merging adds the least variance are merged.
    """
    components = np.array([counts * np.interp(x, levels, own) for own in np.eye(len(levels))])
    pixels, means, scatter = components.sum(axis=1), levels.copy(), np.zeros(len(levels))
    while len(means) > count:
        added = np.diff(means) ** 2 * pixels[:-1] * pixels[1:] / (pixels[:-1] + pixels[1:])
        i = int(added.argmin())
        scatter[i] += added[i]
        starts = np.delete(np.arange(len(means)), i + 1)
        components, moments, scatter, pixels = (
            np.add.reduceat(part, starts) for part in (components, pixels * means, scatter, pixels)
        )
        means = moments / pixels
    return means, np.sqrt(scatter / pixels), components
