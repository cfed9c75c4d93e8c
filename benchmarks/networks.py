"""The whole report on a network, against the model's own prediction time. Needs the deep extra, and
downloads two models.

python benchmarks/networks.py [FOLDER]    the reports are written to FOLDER
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from common import DATA, print_table
from PIL import Image
from skimage import data as photographs
from torch import nn
from transformers import pipeline

import reportgen

ITEMS = 2000


def digits():
    table = pd.read_csv(DATA / "mnist_5k.csv.gz").sample(frac=1, random_state=0)
    X = torch.tensor(table.drop(columns="label").to_numpy(np.float32).reshape(-1, 1, 28, 28)) / 255
    y = torch.tensor(table.label.to_numpy())
    torch.manual_seed(0)
    model = nn.Sequential(
        *(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(),
        ),
        *(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(32 * 49, 10)),
    )
    optimiser = torch.optim.Adam(model.parameters(), 0.003)
    for batch in (ITEMS + torch.arange(4 * 3000) % 3000).split(50):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(X[batch]), y[batch]).backward()
        optimiser.step()
    return model, X[:ITEMS], y[:ITEMS], lambda: [model(batch) for batch in X[:ITEMS].split(256)]


def sentences():
    """Short messages are not what this model learned, and spam is not a sentiment: only the time matters
    here."""
    table = pd.read_csv(DATA / "sms_spam.csv.gz").head(ITEMS)
    model, texts = (
        pipeline("text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
        table.text.tolist(),
    )
    return model, texts, 1 * (table.label == "ham"), lambda: model(texts, batch_size=32, truncation=True)


def photos():
    """Random crops of four photographs that scikit-image ships."""
    rng, named = (
        np.random.default_rng(0),
        {"Egyptian cat": photographs.chelsea(), "espresso": photographs.coffee()},
    )
    named |= {"missile": photographs.rocket(), "moped": photographs.stereo_motorcycle()[0]}
    labels = rng.choice(list(named), ITEMS).tolist()
    images = [
        Image.fromarray(named[name][rng.integers(60) :, rng.integers(120) :]).resize((256, 224))
        for name in labels
    ]
    model = pipeline("image-classification", "microsoft/resnet-50")
    return model, images, labels, lambda: model(images, batch_size=8)


def main(folder):
    rows = []
    for name, prepare in (("cnn_mnist", digits), ("distilbert", sentences), ("resnet50", photos)):
        model, X, y, predict = prepare()
        began = time.perf_counter()
        with torch.no_grad():
            predict()
        own = time.perf_counter() - began
        report = reportgen.evaluate(model, X, y, name=name, require="accuracy>=0.98")
        size = report.save(folder / f"{name}.html").stat().st_size
        whole = time.perf_counter() - began - own
        report.save_all([folder / f"{name}.pdf", folder / f"{name}.json"])
        rows.append([name, f"{own:.1f} s", f"{whole:.1f} s", f"{2 * own + 10:.1f} s", f"{size / 1e6:.2f} MB"])
    print_table(["model", "own prediction", "whole report", "allowed", "HTML"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
