"""A softmax over a query's alternatives, and a logistic regression. Both are ridge-penalised."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[Any]
Signs = Mapping[str, int]  # 1 or -1 for a weight whose sign is known; it keeps a model sane outside the sets


class Choice(NamedTuple):
    """One query's alternatives, any right one of which will do."""

    features: Array  # by alternative and feature
    is_right: Array
    weight: float


def _solve(
    loss: Callable[[Array], tuple[float, Array]], names: Sequence[str], spread: Array, ridge: float, signs: Signs
) -> dict[str, float]:
    """`loss` takes weights. The penalty is on weights in units of each feature's spread, and spares `bias`."""
    scale = np.where(spread > 1e-9, spread, 1)
    penalty = ridge * np.array([name != "bias" for name in names])

    def penalised(scaled: Array) -> tuple[float, Array]:
        value, gradient = loss(scaled / scale)
        return value + float(penalty @ scaled**2) / 2, gradient / scale + penalty * scaled

    bounds = [{1: (0, None), -1: (None, 0)}.get(signs.get(name, 0), (None, None)) for name in names]
    options = {"maxiter": 5000, "ftol": 1e-12}
    solution = minimize(penalised, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return dict(zip(names, (solution.x / scale).tolist(), strict=True))


def fit_softmax(choices: Sequence[Choice], names: Sequence[str], ridge: float, signs: Signs) -> dict[str, float]:
    features = np.concatenate([choice.features - choice.features.mean(axis=0) for choice in choices]).astype(float)
    is_right = np.concatenate([choice.is_right for choice in choices])
    sizes = [len(choice.is_right) for choice in choices]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    weight = np.array([choice.weight for choice in choices]) / sum(choice.weight for choice in choices)

    def loss(weights: Array) -> tuple[float, Array]:
        logits = features @ weights
        odds = np.exp(np.maximum(logits - np.maximum.reduceat(logits, starts)[owner], -60))
        every, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
        slope = weight[owner] * (odds / every[owner] - odds * is_right / right[owner])
        return float(weight @ np.log(every / right)), slope @ features

    return _solve(loss, names, features.std(axis=0), ridge, signs)


def fit_logistic(
    rows: Sequence[Mapping[str, float]],
    labels: Sequence[bool],
    row_weights: Sequence[float],
    ridge: float,
    signs: Signs,
) -> dict[str, float]:
    """Each row has a feature `bias`, which is 1."""
    names = list(rows[0])
    features = np.array([[row[name] for name in names] for row in rows], float)
    mean = features.mean(axis=0) * np.array([name != "bias" for name in names])
    features -= mean
    truth, weight = np.array(labels, float), np.array(row_weights) / sum(row_weights)

    def loss(weights: Array) -> tuple[float, Array]:
        logits = features @ weights
        errors = 0.5 + 0.5 * np.tanh(logits / 2) - truth
        return float(weight @ (np.logaddexp(0, logits) - truth * logits)), (weight * errors) @ features

    fitted = _solve(loss, names, features.std(axis=0), ridge, signs)
    return fitted | {"bias": fitted["bias"] - float(mean @ np.array(list(fitted.values())))}
