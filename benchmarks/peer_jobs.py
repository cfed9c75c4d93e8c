"""What runs inside each tool's own environment.

python peer_jobs.py fit|run TOOL WORKLOAD
python peer_jobs.py full|metrics REQUIREMENT WORKLOAD    reportgen, from Python
"""

import sys

import joblib
import pandas as pd


def split(workload, part):
    table = pd.read_csv(f"{workload}_{part}.csv")
    return table.drop(columns="target"), table.target


def fit(tool, workload):
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    X, y = split(workload, "train")
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (one_hot, list(X.select_dtypes(exclude="number"))), remainder="passthrough"
    )
    estimator = (
        RandomForestClassifier(100, max_depth=12, random_state=0)
        if workload == "forest"
        else HistGradientBoostingRegressor(random_state=0)
    )
    joblib.dump(make_pipeline(columns, estimator).fit(X, y), f"{tool}_{workload}.joblib")


def reportgen(job, requirement, workload):
    from reportgen import evaluate

    options = {"train": split(workload, "train")} if job == "full" else {"explain": False}
    model = joblib.load(f"reportgen_{workload}.joblib")
    evaluate(model, *split(workload, "test"), require=requirement, **options).save("reportgen.html")


def evidently(workload):
    from evidently import BinaryClassification, DataDefinition, Dataset, Regression, Report
    from evidently.presets import ClassificationPreset, RegressionPreset

    X, y = split(workload, "test")
    if workload != "predictions":
        model = joblib.load(f"evidently_{workload}.joblib")
        X = X.assign(score=model.predict_proba(X)[:, 1] if workload == "forest" else model.predict(X))
    if workload == "boosting":
        definition, preset = (
            DataDefinition(regression=[Regression(target="target", prediction="score")]),
            RegressionPreset(),
        )
    else:
        task = BinaryClassification(target="target", prediction_probas="score")
        definition, preset = DataDefinition(classification=[task]), ClassificationPreset()
    Report([preset]).run(Dataset.from_pandas(X.assign(target=y), data_definition=definition)).save_html(
        "evidently.html"
    )


def deepchecks(workload):
    from deepchecks.core import CheckResult
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.suites import model_evaluation

    sets = [
        Dataset(X, y, cat_features=list(X.select_dtypes(exclude="number")))
        for X, y in (split(workload, part) for part in ("train", "test"))
    ]
    result = model_evaluation().run(*sets, joblib.load(f"deepchecks_{workload}.joblib"), with_display=True)
    with open("deepchecks.html", "w", encoding="utf-8") as file:  # noqa: PTH123
        result.save_as_html(file)
    # The suite carries on when a check raises, and would then look faster than it is.
    ran = [each.get_header() for each in result.results if isinstance(each, CheckResult)]
    if len(ran) < 8 or not any("Weak Segments" in name for name in ran):
        sys.exit(f"Only these checks ran: {ran}")


def explainerdashboard(workload):
    from explainerdashboard import ClassifierExplainer, ExplainerDashboard

    X, y = split(workload, "test")
    explainer = ClassifierExplainer(joblib.load(f"explainerdashboard_{workload}.joblib"), X[:1000], y[:1000])
    ExplainerDashboard(explainer, shap_interaction=False, decision_trees=False, whatif=False).save_html(
        "explainerdashboard.html"
    )


if __name__ == "__main__":
    action, tool, workload = sys.argv[1:]
    if action == "fit":
        fit(tool, workload)
    elif action != "run":
        reportgen(*sys.argv[1:])
    else:
        {"evidently": evidently, "deepchecks": deepchecks, "explainerdashboard": explainerdashboard}[tool](
            workload
        )
