"""Resolves "auto" settings."""

import dataclasses
import itertools
from typing import TypeVar

import numpy as np

from histofit.solvers.binned import Binned
from histofit.solvers.fit import Method

M = TypeVar("M", bound=Method)


def choose(method: M, data: Binned) -> M:
    """`method` with a number for each "auto" that applies, by Akaike's criterion."""
    names = [n for n, o in method.options().items() if getattr(method, n) == "auto" and o.applies(method)]
    grids = [np.geomspace(*(method.options()[name].slider or (1, 1)), 12) for name in names]
    candidates = [
        dataclasses.replace(method, **dict(zip(names, values, strict=True)))
        for values in itertools.product(*grids)
    ]

    def score(candidate: M) -> float:
        fit = candidate.fit(data)
        return float((fit.standardized_residuals**2).sum() + 2 * fit.degrees_of_freedom)

    return min(candidates, key=score)
