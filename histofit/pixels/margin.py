"""The padding that a filter must not smear: one exact value from the ends of the rows inwards."""

import numpy as np

from histofit.arrays import Array, Bools, Floats

#: Padding surrounds one convex picture, so rows and columns find this share of it alike.
#: A clipped background fails this, as each object hides some of it from one side.
AGREEMENT = 0.95
#: Less of a frame than this is a chance run of one value.
LEAST_SHARE = 0.005
#: A picture whose neighbours are equal more often than this is a drawing, and its background is no padding.
MOST_REPEATS = 0.9


def margin(values: Array, padding: float) -> Bools:
    """The runs of `padding` at both ends of each row."""
    other = values != np.float64(padding)
    width = values.shape[1]
    first = np.where(other.any(axis=1), other.argmax(axis=1), width)
    last = width - other[:, ::-1].argmax(axis=1)
    columns = np.arange(width)
    return np.asarray((columns < first[:, None]) | (columns >= last[:, None]))


def margin_value(values: Floats) -> float | None:
    """The value that pads a sample of a frame, if there is one."""
    for corner in np.unique(values[[0, 0, -1, -1], [0, -1, 0, -1]]).tolist():
        by_rows, by_columns = margin(values, corner), margin(values.T, corner).T
        shared = np.count_nonzero(by_rows & by_columns)
        if shared < max(LEAST_SHARE * values.size, AGREEMENT * np.count_nonzero(by_rows | by_columns)):
            continue
        repeats = (values[:, 1:] == values[:, :-1])[~by_rows[:, 1:]]
        if repeats.size and repeats.mean() < MOST_REPEATS:
            return float(corner)
    return None
