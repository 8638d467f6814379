"""Whittaker's smoother: weighted least squares with a penalty on differences, in O(bins)."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import comb

import numpy as np

from histofit.arrays import Floats
from histofit.machine import importing


@dataclass(frozen=True, eq=False)
class Whittaker:
    """The minimiser of Σ wᵢ (zᵢ − fᵢ)² + Σ λⱼ (Δᵖf)ⱼ², and the band of its covariance.

    There is one `stiffness` λ for each difference, so the order p is `len(weights) − len(stiffness)`.
    """

    weights: Floats
    stiffness: Floats

    @property
    def order(self) -> int:
        return len(self.weights) - len(self.stiffness)

    def smooth(self, targets: Floats, guess: Floats) -> Floats:
        """The curve f for the targets z. Where nothing determines it, it stays at `guess`."""
        with importing:
            from scipy.linalg.lapack import dpbtrs

        factor, anchor = self._factored
        curve: Floats = dpbtrs(factor, self.weights * targets + anchor * guess, lower=1)[0]
        return curve

    def smooth_each(self, targets: Floats) -> Floats:
        """The curve for each row of targets. Where nothing determines it, it is 0."""
        with importing:
            from scipy.linalg.lapack import dpbtrs

        curves: Floats = dpbtrs(self._factored[0], (self.weights * targets).T, lower=1)[0].T
        return curves

    @property
    def leverage(self) -> Floats:
        """∂fᵢ/∂zᵢ: the diagonal of the smoother matrix."""
        leverage: Floats = np.clip(self.weights * self._covariance[0], 0, 1)
        return leverage

    @property
    def freedom(self) -> Floats:
        """The degrees of freedom that each difference takes: 1 − λⱼ Var (Δᵖf)ⱼ, above 0."""
        size = len(self.weights)
        variance = sum(
            np.correlate(self._covariance[lag, : size - lag], products) * (2 if lag else 1)
            for lag, products in enumerate(_stencil_products(self.order))
        )
        return np.clip(1 - self.stiffness * variance, 1e-9, 1)

    @cached_property
    def _factored(self) -> tuple[Floats, Floats]:
        """The banded Cholesky factor of W + DᵀΛD, and the weights that were added to W."""
        with importing:
            from scipy.linalg.lapack import dpbtrf

        size = len(self.weights)
        band = np.zeros((self.order + 1, size), order="F")
        for lag, products in enumerate(_stencil_products(self.order)):
            band[lag, : size - lag] = np.convolve(self.stiffness, products)
        # A weight just above the rounding error keeps the matrix definite across empty bins.
        anchor = 1e-14 * band[0] + 1e-9
        band[0] += self.weights + anchor
        return dpbtrf(band, lower=1)[0], anchor

    @cached_property
    def _covariance(self) -> Floats:
        """Row k holds the kth diagonal of S = (W + DᵀΛD)⁻¹, for k up to the order.

        With the matrix factored as L·diag(d)·Lᵀ, Takahashi's recurrence is
        S[i, j] + Σₘ L[i+m, i]·S[i+m, j] = δᵢⱼ/dᵢ. That is itself a banded triangular system in
        the entries of S, so LAPACK runs it without a Python loop over the bins.
        """
        with importing:
            from scipy.linalg.lapack import dtbtrs

        factor = self._factored[0]
        width, size = factor.shape
        system = ((factor[1:] / factor[0]).T @ _recurrence(self.order)).reshape(size * width, -1)
        right = np.zeros(size * width)
        right[::width] = factor[0] ** -2.0
        entries: Floats = dtbtrs(system.T, right, uplo="L", trans="T", diag="U")[0]
        return entries.reshape(size, width).T


@cache
def _stencil_products(order: int) -> list[Floats]:
    """For each lag, the products of the difference's coefficients that lie that far apart."""
    stencil = np.array([(-1.0) ** k * comb(order, k) for k in range(order + 1)])
    return [stencil[lag:] * stencil[: order + 1 - lag] for lag in range(order + 1)]


@cache
def _recurrence(order: int) -> Floats:
    """Where L[i+m, i] goes in the equation for S[i, i+lag], with S stored bin by bin."""
    places = np.zeros((order, order + 1, order**2 + 1))
    for m in range(1, order + 1):
        for lag in range(order + 1):
            places[m - 1, lag, min(m, lag) * (order + 1) + abs(m - lag) - lag] = 1
    return places.reshape(order, -1)
