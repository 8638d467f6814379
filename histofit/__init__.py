"""Smooth and fit image histograms."""

from histofit.errors import HistofitError
from histofit.solvers.kernel import KernelRegression, kernel_ridge
from histofit.solvers.linear import least_squares
from histofit.solvers.lowess import Lowess
from histofit.solvers.ols import Ols

__all__ = ["HistofitError", "KernelRegression", "Lowess", "Ols", "kernel_ridge", "least_squares"]
