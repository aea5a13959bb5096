"""Default settings on the same arrays, with both cores for every peer that can use them.

imbalanced-learn's RUSBoost stops after a few of its 50 rounds on these inputs, while ours by
default runs nearly all. So it is raced three ways: with defaults; with `error="plain"`, which is
the peer's stopping rule; and with a learning rate low enough that both run every round. Memory is
the rise in peak resident memory during `fit`, over the size of X.
"""

from functools import partial

from benchmarks.harness import Figure, Race, blobs, peak_bytes, real
from counterpoise import ensemble

TITLE = "Ensembles"

INPUTS = {
    "500 x 10, IR 9": "blobs(500, 10, 9)",
    "5k x 10, IR 9": "blobs(5_000, 10, 9)",
    "50k x 20, IR 19": "blobs(50_000, 20, 19)",
    "cover": "real('cover')",
}


def contestants():
    """Each race's name, our model, and the peers' by name."""
    from imblearn import ensemble as peer
    from sklearn.ensemble import AdaBoostClassifier

    yield "AdaCost", ensemble.AdaCostClassifier(), {"scikit-learn": AdaBoostClassifier()}
    for name, ours, theirs in [
        ("RUSBoost", {}, {}),
        ("RUSBoost, the peer's stopping rule", {"error": "plain"}, {}),
        ("RUSBoost, 50 rounds each", {"learning_rate": 0.01}, {"learning_rate": 0.01}),
    ]:
        rival = peer.RUSBoostClassifier(random_state=0, **theirs)
        yield name, ensemble.RUSBoostClassifier(random_state=0, **ours), {"imbalanced-learn": rival}
    for name in ("EasyEnsemble", "BalancedBagging", "BalancedRandomForest"):
        rival = partial(getattr(peer, f"{name}Classifier"), random_state=0)
        peers = {"imbalanced-learn": rival(), "imbalanced-learn, 2 jobs": rival(n_jobs=2)}
        yield name, getattr(ensemble, f"{name}Classifier")(random_state=0), peers


def races(data, X, y):
    for name, ours, peers in contestants():
        fits = {peer: partial(model.fit, X, y) for peer, model in peers.items()}
        yield Race(f"{name}, fit", data, partial(ours.fit, X, y), fits)
        if name.startswith("RUSBoost") and "50 rounds" not in name:
            continue
        for model in (ours, *peers.values()):
            if not hasattr(model, "classes_"):
                model.fit(X, y)
        predictions = {peer: partial(model.predict, X) for peer, model in peers.items()}
        yield Race(f"{name}, predict", data, partial(ours.predict, X), predictions)


def memory(name, source, size):
    setup = f"""
from counterpoise.ensemble import {name}
{name}(n_estimators=2).fit(*blobs(500, 4, 9))
X, y = {source}
"""
    return f"{peak_bytes(setup, f'{name}(random_state=0).fit(X, y)') / size:.1f}x the input"


def cases():
    for data, source in INPUTS.items():
        X, y = eval(source, {"blobs": blobs, "real": real})
        yield from races(data, X, y)
        if len(X) >= 50_000:
            for name in ensemble.__all__:
                method = f"{name.removesuffix('Classifier')}, fit memory"
                yield Figure(method, data, partial(memory, name, source, X.nbytes))
