"""Train, report, gate, archive, compare and write the model card: two versions of one model.

python examples/release_walkthrough.py    writes to ./release
"""

import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import reportgen

OUT = Path("release")
X, y = load_digits(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)

folders = []
for version, depth in (("1.0.0", 2), ("1.1.0", None)):
    model = RandomForestClassifier(max_depth=depth, random_state=0).fit(X_train, y_train)
    report = reportgen.evaluate(
        model,
        X_test,
        y_test,
        train=(X_train, y_train),
        require=["accuracy>=0.93", "recall[8]>=0.75"],
        name="digitos",
        version=version,
        dataset="digits",
    )
    # Every version is archived, approved or not: the failures are part of the record.
    folders.append(report.archive(OUT / "informes"))
    print(version, report.verdict, report.to_dict()["decision"]["causes"])

comparison = reportgen.compare(*folders)
comparison.save(OUT / "comparacion.html")
print("1.1.0 against 1.0.0:", comparison.verdict)

if not report.approved or comparison.verdict == "worse":
    sys.exit("The new version does not ship.")
print("Model card:", report.update_model_card(OUT / "README.md"))
