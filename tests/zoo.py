"""A model of each library and objective, with what the library itself predicts."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

rng = np.random.default_rng(0)
ROWS = 300
NUMBERS = pd.DataFrame(
    {"a": rng.normal(size=ROWS), "b b": 5 * rng.normal(size=ROWS), "c": rng.random(ROWS)}
).round(3)
KIND = rng.choice(["007", "13/01/2024", "TRUE", "5%"], ROWS)
SIZE = pd.Categorical(
    rng.choice(["small", "medium", "large"], ROWS), ["small", "medium", "large"], ordered=True
)
SIGNAL = (
    NUMBERS.a + NUMBERS["b b"] / 10 + (KIND == "TRUE") + SIZE.codes / 2 + rng.normal(0, 0.7, ROWS)
).to_numpy()
MIXED = NUMBERS.assign(size=SIZE, kind=pd.Categorical(KIND))[["size", "a", "kind", "b b", "c"]]
WORDS = MIXED.astype({"size": str, "kind": str})
FLAG, GRADE = 1 * (SIGNAL > 1.3), np.digitize(SIGNAL, [0.2, 1.4])
AMOUNT, COUNT, SHARE = np.exp(SIGNAL / 2), rng.poisson(np.exp(SIGNAL / 2)), expit(SIGNAL)
ANSWER, LEVEL = np.array(["No", "Yes"])[FLAG], np.array(["high", "low", "mid"])[GRADE]


@dataclass
class Case:
    model: object
    X: pd.DataFrame
    y: np.ndarray
    savers: dict
    chances: np.ndarray | None = None
    """Of the positive class, or of each class in sorted order."""
    scores: np.ndarray | None = None
    """The same, where they are no probabilities."""
    labels: np.ndarray | None = None
    quantity: np.ndarray | None = None
    named: bool = True
    options: dict = field(default_factory=dict)

    def expected(self):
        if self.quantity is not None:
            return {"rmse": sk.root_mean_squared_error(self.y, self.quantity), "accuracy": None}
        classes = np.unique(self.y)
        scores = self.scores if self.chances is None else np.asarray(self.chances, dtype=float)
        labels, auc = self.labels, None
        if scores is not None and scores.ndim == 2 and len(classes) == 2:
            scores = scores[:, 1]
        if scores is not None:
            sides = [(1, scores)] if scores.ndim == 1 else enumerate(scores.T)
            auc = np.mean([sk.roc_auc_score(self.y == classes[k], score) for k, score in sides])
        if labels is None and self.chances is not None:
            labels = classes[scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores >= 0.5)]
        return {
            "roc_auc": auc,
            "accuracy": None if labels is None else sk.accuracy_score(self.y, np.ravel(labels)),
            "log_loss": None if self.chances is None else sk.log_loss(self.y, scores),
        }


CASES = {}


def cases(*variants):
    def register(build):
        for variant in variants or [None]:
            name = f"{build.__name__}-{variant}" if variants else build.__name__
            CASES[name] = partial(build, variant) if variants else build
        return build

    return register


def pickled(model):
    return {"model.joblib": partial(joblib.dump, model)}


def logistic_objective(margin, truth):
    chance = expit(margin)
    return chance - truth, chance * (1 - chance)


@cases("probabilities", "margins", "regression", "stack_of_pairs")
def scikit(kind):
    from sklearn import ensemble, linear_model, svm
    from support import encoded

    if kind == "stack_of_pairs":
        last = svm.SVC(decision_function_shape="ovo")
        model = ensemble.StackingClassifier([("lr", linear_model.LogisticRegression())], last).fit(
            NUMBERS, LEVEL
        )
        return Case(model, NUMBERS, LEVEL, pickled(model), labels=model.predict(NUMBERS))
    if kind == "regression":
        model = encoded(linear_model.PoissonRegressor()).fit(WORDS, COUNT)
        return Case(model, WORDS, COUNT, pickled(model), quantity=model.predict(WORDS))
    model = encoded(svm.LinearSVC() if kind == "margins" else linear_model.LogisticRegression()).fit(
        WORDS, LEVEL
    )
    own = (
        {"scores": model.decision_function(WORDS)}
        if kind == "margins"
        else {"chances": model.predict_proba(WORDS)}
    )
    return Case(model, WORDS, LEVEL, pickled(model), labels=model.predict(WORDS), **own)


ODD = 1 * (np.arange(ROWS) % 10 == 0)
SPREAD = NUMBERS.mul(1 + 3 * ODD, axis=0)


@cases("IsolationForest", "OneClassSVM", "EllipticEnvelope", "LocalOutlierFactor")
def outliers(kind):
    from sklearn import covariance, ensemble, neighbors, pipeline, preprocessing, svm

    detector = {
        "IsolationForest": ensemble.IsolationForest(contamination=0.1, random_state=0),
        "OneClassSVM": svm.OneClassSVM(nu=0.1),
        "EllipticEnvelope": covariance.EllipticEnvelope(random_state=0),
        "LocalOutlierFactor": neighbors.LocalOutlierFactor(novelty=True),
    }[kind]
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), detector).fit(SPREAD)
    labels = 1 * (model.predict(SPREAD) == -1)
    return Case(model, SPREAD, ODD, pickled(model), scores=-model.decision_function(SPREAD), labels=labels)


_LIGHTGBM = {
    "binary": FLAG,
    "multiclass": GRADE,
    "multiclassova": GRADE,
    "cross_entropy": SHARE,
    "custom": FLAG,
}
_LIGHTGBM |= {
    "lambdarank": FLAG,
    "regression": AMOUNT,
    "poisson": COUNT,
    "tweedie": AMOUNT,
    "quantile": AMOUNT,
}


@cases(*_LIGHTGBM)
def lightgbm(objective):
    import lightgbm

    y = _LIGHTGBM[objective]
    settings = {
        "objective": objective,
        "verbose": -1,
        "min_data_per_group": 5,
        "num_class": 3 if y is GRADE else 1,
    }
    if objective == "custom":
        settings["objective"] = lambda margin, data: logistic_objective(margin, data.get_label())
    model = lightgbm.train(settings, lightgbm.Dataset(MIXED, y, group=[30] * 10), 15)
    own = model.predict(MIXED)
    outputs = {
        "binary": {"chances": own},
        "multiclass": {"chances": own},
        "multiclassova": {"scores": own, "labels": own.argmax(axis=-1)},
        "custom": {"scores": own, "labels": 1 * (own > 0)},
        "lambdarank": {"scores": own},
    }
    return Case(model, MIXED, y, {"model.txt": model.save_model}, **outputs.get(objective, {"quantity": own}))


@cases("words", "custom", "pipeline", "regressor")
def lightgbm_wrapper(kind):
    from lightgbm import LGBMClassifier, LGBMRegressor
    from support import encoded

    size = {"n_estimators": 10, "verbose": -1}
    if kind == "regressor":
        model = LGBMRegressor(**size).fit(MIXED, COUNT)
        return Case(model, MIXED, COUNT, pickled(model), quantity=model.predict(MIXED))
    if kind == "words":
        model = LGBMClassifier(**size).fit(MIXED, LEVEL)
        savers = pickled(model) | {"model.txt": model.booster_.save_model}
        return Case(model, MIXED, LEVEL, savers, model.predict_proba(MIXED))
    model = LGBMClassifier(objective=_swapped, **size)
    model, X = (encoded(model), WORDS) if kind == "pipeline" else (model, MIXED)
    margin = model.fit(X, ANSWER).predict(X, raw_score=True)
    return Case(model, X, ANSWER, pickled(model), scores=margin, labels=np.where(margin > 0, "Yes", "No"))


def _swapped(truth, margin):
    return logistic_objective(margin, truth)


_XGBOOST = dict.fromkeys(
    ["binary:logistic", "binary:logitraw", "binary:hinge", "rank:pairwise", "rank:ndcg"], FLAG
)
_XGBOOST |= dict.fromkeys(["custom", "gblinear", "dart", "best_iteration"], FLAG)
_XGBOOST |= {"multi:softprob": GRADE, "multi:softmax": GRADE, "reg:logistic": SHARE, "count:poisson": COUNT}
_XGBOOST |= dict.fromkeys(["reg:squarederror", "reg:gamma", "reg:absoluteerror"], AMOUNT)


@cases(*_XGBOOST)
def xgboost(kind):
    import xgboost

    y, X = _XGBOOST[kind], NUMBERS if kind == "gblinear" else MIXED
    data = xgboost.DMatrix(X, y, enable_categorical=True, group=[30] * 10 if "rank" in kind else None)
    settings = {"objective": kind if ":" in kind else "binary:logistic"} | (
        {"num_class": 3} if y is GRADE else {}
    )
    more = {"verbose_eval": False}
    if kind in ("gblinear", "dart"):
        settings["booster"] = kind
    elif kind == "custom":
        settings, more["obj"] = {}, lambda margin, rows: logistic_objective(margin, rows.get_label())
    elif kind == "best_iteration":
        held_out = xgboost.DMatrix(X[:100], y[100:200], enable_categorical=True)
        more |= {"evals": [(held_out, "held_out")], "early_stopping_rounds": 4}
    model = xgboost.train(settings | ({} if kind == "gblinear" else {"max_depth": 2}), data, 8, **more)
    rounds = (0, model.best_iteration + 1 if kind == "best_iteration" else 0)
    own, margin = (model.predict(data, output_margin=raw, iteration_range=rounds) for raw in (False, True))
    outputs = {
        "binary:logitraw": {"chances": expit(own)},
        "binary:hinge": {"scores": margin, "labels": own},
        "custom": {"scores": own, "labels": 1 * (own > 0)},
        "multi:softmax": {"chances": softmax(margin.astype(float), axis=-1), "labels": own},
    }
    usual = {"scores" if "rank" in kind else "chances" if y is FLAG or y is GRADE else "quantity": own}
    savers = dict.fromkeys(["model.json", "model.ubj"], model.save_model)
    return Case(model, X, y, savers, **outputs.get(kind, usual))


@cases("binary:logistic", "binary:logitraw", "multi:softmax", "rank:pairwise", "reg:squarederror")
def xgboost_wrapper(objective):
    import xgboost

    y, size = _XGBOOST[objective], {"n_estimators": 8, "max_depth": 2, "enable_categorical": True}
    if objective == "rank:pairwise":
        model = xgboost.XGBRanker(objective=objective, **size).fit(MIXED, y, group=[30] * 10)
        own = {"scores": model.predict(MIXED)}
    elif objective == "reg:squarederror":
        model = xgboost.XGBRegressor(**size).fit(MIXED, y)
        own = {"quantity": model.predict(MIXED)}
    else:
        model = xgboost.XGBClassifier(objective=objective, **size).fit(MIXED, y)
        margin = model.predict(MIXED, output_margin=True).astype(float)
        own = {"chances": softmax(margin, axis=1) if y is GRADE else expit(margin)}
    return Case(model, MIXED, y, pickled(model) | {"model.json": model.save_model}, **own)


_CATBOOST = {"Logloss": ANSWER, "CrossEntropy": FLAG, "MultiClass": LEVEL, "YetiRank": FLAG, "RMSE": AMOUNT}
_CATBOOST |= {"Poisson": COUNT, "Tweedie:variance_power=1.5": AMOUNT, "RMSEWithUncertainty": AMOUNT}


@cases(*_CATBOOST)
def catboost(loss):
    import catboost

    y = _CATBOOST[loss]
    pool = catboost.Pool(WORDS, y, cat_features=["size", "kind"], group_id=np.arange(ROWS) // 30)
    settings = {
        "loss_function": loss,
        "iterations": 15,
        "depth": 3,
        "verbose": 0,
        "allow_writing_files": False,
    }
    model = catboost.train(pool, settings | {"learning_rate": 0.2})
    raw = model.predict(WORDS, prediction_type="RawFormulaVal")
    if loss in ("Logloss", "CrossEntropy", "MultiClass"):
        own = {"chances": model.predict(WORDS, prediction_type="Probability")}
    elif loss == "YetiRank":
        own = {"scores": raw}
    else:
        own = {"quantity": raw[:, 0] if raw.ndim == 2 else raw if loss == "RMSE" else np.exp(raw)}
    savers = {
        "model.cbm": model.save_model,
        "model.json": partial(model.save_model, format="json", pool=pool),
    }
    return Case(model, WORDS, y, savers, **own)


@cases("threshold", "Poisson")
def catboost_wrapper(kind):
    import catboost

    size = {
        "iterations": 15,
        "depth": 3,
        "verbose": 0,
        "allow_writing_files": False,
        "cat_features": ["size", "kind"],
    }
    if kind == "Poisson":
        model = catboost.CatBoostRegressor(loss_function="Poisson", **size).fit(WORDS, COUNT)
        return Case(model, WORDS, COUNT, pickled(model), quantity=model.predict(WORDS))
    model = catboost.CatBoostClassifier(**size).fit(WORDS, ANSWER)
    model.set_probability_threshold(0.3)
    savers = pickled(model) | {"model.cbm": model.save_model}
    return Case(model, WORDS, ANSWER, savers, model.predict_proba(WORDS), labels=model.predict(WORDS))


@cases(
    "OLS",
    "Logit",
    "Probit",
    "Poisson",
    "MNLogit",
    "Ordered",
    "formula",
    "binomial_of_words",
    "binomial_of_flags",
)
def statsmodels(kind):
    import statsmodels.api as sm
    import statsmodels.formula.api as smf
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    if kind == "formula" or kind.startswith("binomial"):
        y = AMOUNT if kind == "formula" else ANSWER if kind.endswith("words") else FLAG == 1
        family = sm.families.Gaussian() if kind == "formula" else sm.families.Binomial()
        model = smf.glm("y ~ a * Q('b b') + C(kind) + size", WORDS.assign(y=y), family=family).fit()
        own = model.predict(WORDS).to_numpy()
        return Case(
            model,
            WORDS,
            y,
            {"model.pkl": model.save},
            **{"quantity": own} if y is AMOUNT else {"chances": 1 - own},
        )
    y = {"OLS": AMOUNT, "Poisson": COUNT, "MNLogit": LEVEL, "Ordered": GRADE}.get(kind, FLAG)
    design = NUMBERS if kind == "Ordered" else sm.add_constant(NUMBERS)
    fitted = (OrderedModel if kind == "Ordered" else getattr(sm, kind))(pd.Series(y), design)
    model = fitted.fit(**{} if kind == "OLS" else {"disp": 0})
    own = {"quantity" if kind in ("OLS", "Poisson") else "chances": np.asarray(model.predict(design))}
    return Case(model, NUMBERS, y, {"model.pkl": model.save}, **own)


_HEADS = {
    "logit": FLAG,
    "sigmoid": FLAG,
    "two_logits": FLAG,
    "logits": GRADE,
    "softmax": LEVEL,
    "linear": AMOUNT,
}


def _of_head(head, output):
    output = np.asarray(output, dtype=float)
    if head == "linear":
        return {"quantity": output[:, 0]}
    linked = {
        "logit": expit(output[:, 0]),
        "sigmoid": output[:, 0],
        "softmax": output / output.sum(1, keepdims=True),
    }
    return {"chances": linked.get(head, softmax(output, axis=1))}


def _width(head):
    return {"two_logits": 2, "logits": 3, "softmax": 3}.get(head, 1)


@cases(*_HEADS)
def pytorch(head):
    torch = pytest.importorskip("torch", reason="the deep extra is not installed")
    torch.manual_seed(0)
    last = {"sigmoid": [torch.nn.Sigmoid()], "softmax": [torch.nn.Softmax(1)]}.get(head, [])
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, _width(head)), *last
    )
    savers = {
        "model.pt": partial(torch.save, model),
        "script.pt": lambda file: torch.jit.script(model).save(file),
    }
    own = model(torch.tensor(NUMBERS.to_numpy("float32"))).detach()
    return Case(model, NUMBERS, _HEADS[head], savers, named=False, **_of_head(head, own))


@cases(*_HEADS, "named_inputs")
def keras(head):
    pytest.importorskip("torch", reason="Keras needs a backend")
    keras = pytest.importorskip("keras", reason="the test-all extra is not installed")
    keras.utils.set_random_seed(0)
    if head == "named_inputs":
        inputs = {name: keras.Input((1,), name=name) for name in ("c", "a")}
        model = keras.Model(
            inputs, keras.layers.Dense(1, "sigmoid")(keras.layers.Concatenate()(list(inputs.values())))
        )
        own = model.predict({name: NUMBERS[[name]].to_numpy() for name in inputs}, verbose=0)
        return Case(model, NUMBERS, FLAG, {"model.keras": model.save}, own[:, 0])
    last = keras.layers.Dense(_width(head), head if head in ("sigmoid", "softmax") else None)
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(8, "tanh"), last])
    own = model.predict(NUMBERS.to_numpy(), verbose=0)
    return Case(model, NUMBERS, _HEADS[head], {"model.keras": model.save}, named=False, **_of_head(head, own))


def _onnx_case(graph, X, y, **own):
    return Case(
        graph, X, y, {"model.onnx": lambda file: Path(file).write_bytes(graph.SerializeToString())}, **own
    )


@cases("zipmap", "tensor", "columns", "margins", "regression", "outliers", "lightgbm")
def onnx(kind):
    # The converter lags behind scikit-learn, whose newest release it may fail to import.
    to_onnx = pytest.importorskip("skl2onnx", exc_type=ImportError).to_onnx
    from sklearn import compose, ensemble, linear_model, pipeline, preprocessing, svm

    array = NUMBERS.to_numpy("float32")
    if kind == "columns":
        X = WORDS.astype(dict.fromkeys(NUMBERS, "float32")).astype({"size": object, "kind": object})
        encoder = compose.make_column_transformer(
            (preprocessing.OneHotEncoder(), ["size", "kind"]), remainder="passthrough"
        )
        model = pipeline.make_pipeline(encoder, linear_model.LogisticRegression()).fit(X, ANSWER)
        return _onnx_case(to_onnx(model, X[:1]), WORDS, ANSWER, chances=model.predict_proba(X))
    if kind == "regression":
        model = linear_model.Ridge().fit(array, COUNT)
        return _onnx_case(
            to_onnx(model, array[:1]), NUMBERS, COUNT, quantity=model.predict(array), named=False
        )
    if kind == "outliers":
        array = SPREAD.to_numpy("float32")
        model = ensemble.IsolationForest(n_estimators=10, random_state=0).fit(array)
        own = {"scores": -model.decision_function(array), "labels": 1 * (model.predict(array) == -1)}
        return _onnx_case(
            to_onnx(model, array[:1], target_opset={"": 18, "ai.onnx.ml": 3}), SPREAD, ODD, named=False, **own
        )
    if kind == "margins":
        model = svm.LinearSVC().fit(array, FLAG)
        own = {"scores": model.decision_function(array), "labels": model.predict(array)}
        return _onnx_case(to_onnx(model, array[:1]), NUMBERS, FLAG, named=False, **own)
    if kind == "lightgbm":
        from lightgbm import LGBMClassifier
        from onnxmltools import convert_lightgbm
        from onnxmltools.convert.common.data_types import FloatTensorType

        model = LGBMClassifier(n_estimators=5, verbose=-1).fit(array, FLAG)
        graph = convert_lightgbm(model, initial_types=[("X", FloatTensorType([None, 3]))])
        return _onnx_case(graph, NUMBERS, FLAG, chances=model.predict_proba(array), named=False)
    model = linear_model.LogisticRegression().fit(array, LEVEL)
    graph = to_onnx(model, array[:1], options={"zipmap": kind == "zipmap"})
    return _onnx_case(graph, NUMBERS, LEVEL, chances=model.predict_proba(array), named=False)


@cases("logit", "logits", "linear")
def onnx_network(head):
    """As PyTorch exports one by default: for batches of a fixed size."""
    from onnx import TensorProto, helper, numpy_helper

    weights = np.random.default_rng(0).normal(size=(3, _width(head))).astype("float32")
    ends = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [7, size])
        for name, size in (("x", 3), ("y", _width(head)))
    )
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "net",
        *([end] for end in ends),
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return _onnx_case(
        model, NUMBERS, _HEADS[head], named=False, **_of_head(head, NUMBERS.to_numpy() @ weights)
    )


@cases("sklearn", "lightgbm", "xgboost", "catboost", "statsmodels", "onnx", "pyfunc")
def mlflow(flavor):
    import tempfile

    import mlflow

    inner = {
        "sklearn": "scikit-probabilities",
        "lightgbm": "lightgbm-binary",
        "xgboost": "xgboost-best_iteration",
        "catboost": "catboost_wrapper-threshold",
        "statsmodels": "statsmodels-binomial_of_words",
        "onnx": "onnx-zipmap",
    }
    bare = {"pip_requirements": []}
    if flavor == "pyfunc":

        class Rule(mlflow.pyfunc.PythonModel):
            def predict(self, context, model_input, params=None):
                return expit(model_input["a"].to_numpy(float) + (model_input["kind"] == "007").to_numpy())

        signature = mlflow.models.infer_signature(WORDS[["a", "kind"]].astype({"a": "float32"}))
        case = Case(None, WORDS, FLAG, {}, Rule().predict(None, WORDS))
        save = partial(mlflow.pyfunc.save_model, python_model=Rule(), signature=signature, **bare)
    else:
        case = CASES[inner[flavor]]()
        more = {"serialization_format": "cloudpickle"} if flavor == "sklearn" else {}
        save = partial(getattr(mlflow, flavor).save_model, case.model, **bare, **more)
    with tempfile.TemporaryDirectory() as folder:
        save(f"{folder}/model")
        case.model, case.savers = mlflow.pyfunc.load_model(f"{folder}/model"), {"model": save}
    return case


EXPLAINED = [
    *("outliers-IsolationForest", "lightgbm-binary", "lightgbm-custom", "xgboost-binary:logitraw"),
    *("xgboost_wrapper-binary:logitraw", "xgboost-multi:softmax", "catboost-Poisson", "catboost-MultiClass"),
    *("statsmodels-binomial_of_words", "pytorch-logit", "keras-softmax", "onnx-columns", "mlflow-pyfunc"),
]
