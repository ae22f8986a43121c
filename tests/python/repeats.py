"""Tables whose rows repeat, for one reason or another."""

import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss


def toss(scores, rng):
    return (rng.random(len(scores)) < expit(scores)).astype(int)


def sales(rows, products, spread, rng):
    """Each product has one price and its own chance, whose logit has this spread. Returns X, y and chances."""
    product = rng.integers(products, size=rows)
    scores = rng.normal(0, spread, products)[product]
    X = pd.DataFrame({"product": pd.Categorical(product), "price": rng.uniform(1, 99, products)[product]})
    return X, toss(scores, rng), expit(scores)


def patients(rows, rng):
    """No two rows are alike, and the label is noisy."""
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["age", "weight", "pulse", "dose"])
    return X, toss(X["age"].to_numpy() - X["dose"].to_numpy(), rng)


def loss_on(model, X, y, weights=None):
    return log_loss(y, model.predict_proba(X), sample_weight=weights)


def remembers_rows(model):
    return any(feature.kind.name == "row_lookup" for feature in model._model.forest.features)
