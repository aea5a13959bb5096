"""How near the true class rate each `calibration` setting brings the probabilities.

Models are trained on 6,000 rows of 10 Gaussian columns with a rare class of 5%, and scored on
20,000 more. Each figure is the mean probability of the rare class, then the log loss and the
balanced accuracy of `predict`. Nothing here is timed: `python -m benchmarks.calibration` prints it.
"""

from functools import partial

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss

from benchmarks.harness import Figure, blobs
from counterpoise import ResampledClassifier
from counterpoise.over_sampling import SMOTE, RandomOverSampler
from counterpoise.under_sampling import EditedNearestNeighbours, RandomUnderSampler, TomekLinks
from counterpoise.weights import WeightedClassifier

TITLE = "Probabilities after resampling and weighting"

MODELS = {
    "logistic": LogisticRegression(),
    "forest": RandomForestClassifier(50, random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
}
REMEDIES = {
    "RandomUnderSampler": partial(ResampledClassifier, RandomUnderSampler(random_state=0)),
    "RandomOverSampler": partial(ResampledClassifier, RandomOverSampler(random_state=0)),
    "SMOTE": partial(ResampledClassifier, SMOTE(random_state=0)),
    "EditedNearestNeighbours": partial(ResampledClassifier, EditedNearestNeighbours()),
    "TomekLinks": partial(ResampledClassifier, TomekLinks()),
    "balanced weights": WeightedClassifier,
}


def measure(remedy, model, X, y, n_train=6000):
    figures = []
    for calibration in (None, "prior", "held-out"):
        fitted = remedy(model, calibration=calibration).fit(X[:n_train], y[:n_train])
        proba, truth = fitted.predict_proba(X[n_train:])[:, 1], y[n_train:]
        found = balanced_accuracy_score(truth, fitted.predict(X[n_train:]))
        figures.append(
            f"{calibration}: {proba.mean():.3f}, {log_loss(truth, proba):.3f}, {found:.2f}"
        )
    return "; ".join(figures)


def cases():
    X, y = blobs(26_000, 10, 19)
    for remedy_name, remedy in REMEDIES.items():
        for model_name, model in MODELS.items():
            yield Figure(remedy_name, model_name, partial(measure, remedy, model, X, y))


if __name__ == "__main__":
    for case in cases():
        print(f"{case.method}, {case.data}. {case.measure()}", flush=True)
