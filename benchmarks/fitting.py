"""Fitting the scorer to labelled tracklets."""

import json

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from coseg.methods.hybrid.features import Features
from coseg.methods.hybrid.scorer import WEIGHTS, Scorer

# The score may only rise with the first of these and only fall with the second, so it stays sane on unseen footage.
RISING = [
    *("mover", "predicted_iou", "pixels", "seconds", "presence", "travel", "smoothness", "steadiness", "motion"),
    *("attention", "evidence", "relative_evidence", "changed", "strength", "edge", "relative_size", "relative_motion"),
]
FALLING = ["at_edge", "off_centre", "like_border", "noise", "surroundings", "texture", "attached", "company"]
FALSE_ALARM = 6  # how many times worse a wrong tracklet is in a video that is empty
LEAST_PRECISION = 0.4  # the share of a tracklet that is some true object's, from which it is labelled as one


def weights_of(volumes, labels):
    """Within one run of a video. A tracklet counts by the root of its size times its length, beside true objects'."""
    roots = np.sqrt(volumes)
    usual = np.average(roots[labels], weights=roots[labels]) if labels.any() else 40.0
    weights = np.clip(roots / usual, 0.03, 1)
    return weights / max(1, weights.sum() / 3) ** 0.7 * (1 if labels.any() else FALSE_ALARM)


def _fit_one(inputs, labels, weights, units, penalty, rng):
    def loss(flat):
        hidden, output = flat[: -units - 1].reshape(-1, units), flat[-units - 1 :]
        values = np.tanh(inputs @ hidden)
        logits = values @ output[:-1] + output[-1]
        errors = weights * (expit(logits) - labels)
        gradient = [
            (inputs.T @ (np.outer(errors, output[:-1]) * (1 - values**2))).ravel(),
            errors @ values,
            [errors.sum()],
        ]
        total = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty / 2 * flat @ flat
        return total, np.concatenate(gradient) + penalty * flat

    start = rng.normal(0, 0.2, (inputs.shape[1] + 1) * units + 1)
    signs = [
        (0, None) if name in RISING else (None, 0) if name in FALLING else (None, None) for name in Features._fields
    ]
    bounds = [bound for bound in [*signs, (None, None)] for _ in range(units)] + [(0, None)] * units + [(None, None)]
    start[-units - 1 : -1] = 0.5
    flat = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 150}).x
    return flat[: -units - 1].reshape(-1, units), flat[-units - 1 :]


def fit(features, labels, weights, units=4, penalty=0.8, networks=3):
    """Several small networks, whose mean logit is one wider network's."""
    rng = np.random.default_rng(0)
    lowest, highest = features.min(0), features.max(0)
    mean = np.average(features, axis=0, weights=weights)
    scale = np.sqrt(np.average((features - mean) ** 2, axis=0, weights=weights)) + 1e-3
    inputs = np.column_stack([(features - mean) / scale, np.ones(len(features))])
    hiddens, outputs = zip(
        *(_fit_one(inputs, labels, weights, units, penalty, rng) for _ in range(networks)), strict=True
    )
    hidden, outputs = np.hstack(hiddens), np.array(outputs)
    hidden[:-1] /= scale[:, None]
    hidden[-1] -= mean @ hidden[:-1]
    return Scorer(lowest, highest, hidden, np.append(outputs[:, :-1].ravel() / networks, outputs[:, -1].mean()))


def save(scorer):
    lines = [f' "{name}": {json.dumps(values.round(4).tolist())}' for name, values in vars(scorer).items()]
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
