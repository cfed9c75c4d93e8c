import copy
import json

import numpy as np
import pytest
from PIL import Image
from support import page, shown, values

import reportgen

torch = pytest.importorskip("torch", reason="the deep extra is not installed")
transformers = pytest.importorskip("transformers", reason="the deep extra is not installed")
nn = torch.nn
SIDE, SHAPE = 32, 7


def shapes(count, seed, kinds=3):
    """A square, a cross or a ring, placed at random; and each one's corner. Blots as bright fill the other
    quarters, so that finding the shape takes more than finding light."""
    rng = np.random.default_rng(seed)
    stamps = np.zeros((4, SHAPE, SHAPE))
    stamps[0], stamps[1, 3], stamps[1, :, 3], stamps[2], stamps[2, 1:-1, 1:-1] = 1, 1, 1, 1, 0
    X, y, corners = rng.random((count, 1, SIDE, SIDE)) / 5, rng.integers(kinds, size=count), []
    for image, kind in zip(X, y, strict=True):
        places = SIDE // 2 * rng.permutation([(0, 0), (0, 1), (1, 0), (1, 1)]) + rng.integers(
            1, SIDE // 2 - SHAPE, size=(4, 2)
        )
        for (top, left), stamp in zip(
            places, [stamps[kind], *(rng.random((3, SHAPE, SHAPE)) < 0.4)], strict=True
        ):
            image[0, top : top + SHAPE, left : left + SHAPE] += 0.8 * stamp
        corners.append(places[0])
    return torch.tensor(X, dtype=torch.float32), torch.tensor(y), np.array(corners)


def untrained(seed=0):
    """Its last convolution is a map of evidence for each class."""
    torch.manual_seed(seed)
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(
            nn.Conv2d(8, 16, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 3, 3, padding=1),
            nn.AdaptiveMaxPool2d(1),
            nn.Flatten(),
        ),
    )


@pytest.fixture(scope="module")
def cnn():
    model, (X, y, _) = untrained(), shapes(640, 0, kinds=4)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for batch in torch.arange(640 * 20).remainder(640).split(32):
        optimiser.zero_grad()
        # A fourth class with no shape, and a logit of 0: else one shape is known by the absence of the
        # others.
        nn.functional.cross_entropy(nn.functional.pad(model(X[batch]), (0, 1)), y[batch]).backward()
        optimiser.step()
    return model.eval()


def cases_of(*arguments, **options):
    return reportgen.evaluate(*arguments, **options).to_dict()["explanation"]["cases"]


@pytest.mark.parametrize(("layer", "place"), [(None, 6), ("4", 4)])
def test_grad_cam_matches_captum(cnn, layer, place):
    from captum.attr import LayerGradCam

    X, y, _ = shapes(30, 1)
    y[:3] = (y[:3] + 1) % 3
    cases = cases_of(cnn, X, y, layer=layer)
    assert any("grad_cam_truth" in case for case in cases)
    for case in cases:
        for name, target in (("grad_cam", case["class"]), ("grad_cam_truth", case["truth"])):
            if name in case:
                expected = (
                    LayerGradCam(cnn, cnn[place])
                    .attribute(X[[case["row"]]], target, relu_attributions=True)[0, 0]
                    .detach()
                )
                assert np.array(case[name]) == pytest.approx(
                    (expected / (expected.max() or 1)).numpy(), abs=1e-4
                )


def test_the_peak_lies_on_the_shape_unless_the_weights_are_random(cnn):
    X, y, corner = shapes(100, 2)

    def on_shape(model):
        hits = []
        for case in cases_of(model, X, y, explain_rows=range(100)):
            grid = np.array(case["grad_cam"])
            peak = 2 * np.array(np.unravel_index(grid.argmax(), grid.shape)) + 1 - corner[case["row"]]
            hits.append(grid.any() and (peak >= -1).all() and (peak <= SHAPE + 1).all())
        return np.mean(hits)

    assert on_shape(cnn) >= 0.9
    assert np.mean([on_shape(untrained(seed).eval()) for seed in range(1, 5)]) < 0.6


class Lazy(torch.utils.data.Dataset):
    def __init__(self, X, y):
        self.X, self.y, self.reads = X, y, 0

    def __len__(self):
        return len(self.y)

    def __getitem__(self, row):
        self.reads += 1
        return self.X[row], self.y[row]


def test_any_container_and_either_kind_of_output(cnn):
    X, y, _ = shapes(600, 3)
    expected = values(
        reportgen.evaluate_predictions(y.numpy(), y_score=cnn(X).double().softmax(1).detach().numpy())
    )
    lazy, batches = Lazy(X, y), []
    hook = cnn.register_forward_pre_hook(lambda _, given: batches.append(len(given[0])))
    for model, *data in (
        (cnn, lazy),
        (cnn, X.numpy().astype(float), y.tolist()),
        (cnn, X.permute(0, 2, 3, 1), y),
        (nn.Sequential(cnn, nn.Softmax(1)), X[:, 0], y),
    ):
        assert values(reportgen.evaluate(model, *data)) == pytest.approx(expected, abs=1e-5)
    hook.remove()
    assert max(batches) <= 256 and lazy.reads < 700


def test_the_model_is_as_it_was(cnn):
    model, (X, y, _) = copy.deepcopy(cnn).train(), shapes(40, 4)
    model[1].eval()
    model[0].requires_grad_(False)
    model[4].weight.grad = torch.ones_like(model[4].weight)

    def state():
        hooks = [
            (part.training, len(part._forward_hooks), len(part._backward_hooks)) for part in model.modules()
        ]
        return (
            hooks,
            [
                (p.requires_grad, p.tolist(), None if p.grad is None else p.grad.tolist())
                for p in model.parameters()
            ],
            [b.tolist() for b in model.buffers()],
        )

    before = state()
    with torch.no_grad():
        assert cases_of(model, X, y)
    assert state() == before


def test_dark_images_are_a_segment_and_the_json_renders_alone(cnn, tmp_path):
    X, y, _ = shapes(500, 5)
    X[:100] *= 0.15
    report = reportgen.evaluate(cnn, X, y, train=shapes(300, 0)[:2], require="accuracy>=0.99")
    segment = report.to_dict()["segments"][0]
    assert segment["rows"] <= 110 and segment["error_share"] > 0.9
    assert {condition["column"] for condition in segment["conditions"]} <= {
        "brightness",
        "contrast",
        "sharpness",
    }
    assert "inadequate_features" not in report.to_dict()["decision"]["causes"]
    assert page(report).count("<img") >= 40
    assert page(reportgen.load(report.save(tmp_path / "r.json"))) == page(report)
    assert "picture" not in json.dumps(reportgen.evaluate(cnn, X, y, cases=False).to_dict())


@pytest.mark.parametrize(("outputs", "target"), [(1, "quantity"), (1, "flag"), (2, "flag")])
def test_a_tabular_network(outputs, target):
    torch.manual_seed(0)
    model, X = (
        nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Tanh(), nn.Linear(8, outputs)),
        torch.randn(100, 4) * 5,
    )
    cases = cases_of(model, X, X[:, 0] if target == "quantity" else X[:, 0] > 0)
    own = model.eval()(X).detach()
    own = own if target == "quantity" else own.sigmoid() if outputs == 1 else own.softmax(1)
    for case in cases:
        assert case["base"] + sum(each["value"] for each in case["contributions"]) == pytest.approx(
            float(own[case["row"], -1]), abs=1e-6
        )


@pytest.fixture(scope="module")
def tiny_bert():
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "un",
        "##believ",
        "##able",
        "good",
        "film",
        "!",
        "cafe",
    ]
    tokenizer = transformers.BertTokenizerFast(
        vocab={word: number for number, word in enumerate(words)}, model_max_length=16
    )
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 16,
        "initializer_range": 0.5,
    }
    config = transformers.BertConfig(
        vocab_size=len(words), id2label={0: "malo", 1: "bueno", 2: "neutro"}, **sizes
    )
    return transformers.pipeline(
        "text-classification",
        model=transformers.BertForSequenceClassification(config).eval(),
        tokenizer=tokenizer,
    )


def test_attention_is_rolled_out_and_merged_into_words(tiny_bert):
    texts = ["Unbelievable café!", "good film", "good " * 30, ""] * 3
    report = reportgen.evaluate(tiny_bert, texts, [0, 1, 2] * 4, explain_rows=[0, 3])
    found = report.to_dict()
    case = next(case for case in found["explanation"]["cases"] if case["row"] == 0)
    assert (found["classes"], found["truncated_texts"]) == (["bueno", "malo", "neutro"], 3)
    assert case["output"] == pytest.approx(tiny_bert(texts[0])[0]["score"], abs=1e-5)
    assert tiny_bert.model.config._attn_implementation == "sdpa"

    eager = copy.deepcopy(tiny_bert.model)
    eager.set_attn_implementation("eager")
    first, second = (
        layer[0].mean(0).detach() + torch.eye(7)
        for layer in eager(
            **tiny_bert.tokenizer(texts[0], return_tensors="pt"), output_attentions=True
        ).attentions
    )
    pieces = (second @ first)[0, 1:-1]
    assert [each["feature"] for each in case["attention"]] == ["Unbelievable", "café", "!"]
    assert [each["value"] for each in case["attention"]] == pytest.approx(
        (torch.stack([pieces[:3].sum(), *pieces[3:]]) / pieces.sum()).tolist(), abs=1e-5
    )
    assert "where the model looked, not why it decided" in shown(report, "en")


def test_the_command_takes_a_model_folder_and_never_its_code(cli, tiny_bert, tmp_path):
    tiny_bert.save_pretrained(tmp_path / "bert")
    (tmp_path / "t.csv").write_text(
        "id,review,label\n1,good film,bueno\n2,unbelievable film !,malo\n3,cafe,neutro\n"
    )
    command = ["evaluate", "t.csv", "--target", "label", "--model", "bert", "-o", "r.json"]
    assert cli(*command)[0] == 0
    config = json.loads((tmp_path / "bert" / "config.json").read_text())
    (tmp_path / "bert" / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}})
    )
    (tmp_path / "bert" / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert cli(*command)[0] == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.pretrained
def test_distilbert_on_sentences():
    model = transformers.pipeline(
        "text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    )
    texts = ["A wonderful film.", "The plot was terrible.", "I loved the ending.", "It is a boring mess."]
    found = reportgen.evaluate(model, texts, [1, 0, 1, 0], explain_rows=[0]).to_dict()
    assert (found["positive"], found["metrics"]["accuracy"]["value"]) == ("POSITIVE", 1)
    assert {"terrible", "boring", "mess"} & {
        each["feature"] for each in found["explanation"]["words"][0]["weights"][:3]
    }


@pytest.mark.pretrained
def test_resnet_on_a_folder_of_photographs(cli, tmp_path):
    from skimage import data

    for name, photograph in (("espresso", data.coffee()), ("Egyptian cat", data.chelsea())):
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.fromarray(photograph).save(tmp_path / "photos" / name / "a.jpg")
    assert cli("evaluate", "photos", "--model", "microsoft/resnet-50", "-o", "r.json", "-o", "r.html")[0] == 0
    found = reportgen.load("r.json").to_dict()
    assert found["metrics"]["accuracy"]["value"] >= 0.5
    assert [np.shape(case["grad_cam"]) for case in found["explanation"]["cases"]] == [(7, 7)] * 2


def tiny_pipeline(tokenizer, architecture, config, **settings):
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "initializer_range": 0.5}
    sizes |= {
        "Bert": {
            "hidden_size": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "intermediate_size": 16,
        },
        "GPT2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "bos_token_id": 2, "eos_token_id": 3},
        "XLNet": {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16},
    }[architecture]
    config = getattr(transformers, f"{architecture}Config")(**sizes, **config)
    model = getattr(transformers, f"{architecture}ForSequenceClassification")(config).eval()
    return transformers.pipeline("text-classification", model=model, tokenizer=tokenizer, **settings)


@pytest.mark.parametrize(
    ("architecture", "config", "side", "settings"),
    [
        ("Bert", {}, "left", {}),
        ("GPT2", {"pad_token_id": 0}, "left", {}),
        ("GPT2", {}, "right", {}),
        ("XLNet", {}, "left", {}),
        ("Bert", {}, "right", {"max_length": 4, "truncation": True}),
        ("Bert", {}, "left", {"max_length": 7, "padding": "max_length"}),
        ("Bert", {}, "right", {"function_to_apply": "sigmoid"}),
        ("Bert", {"num_labels": 1}, "right", {}),
        ("Bert", {"problem_type": "multi_label_classification"}, "right", {}),
        ("Bert", {"num_labels": 1, "problem_type": "regression"}, "right", {}),
    ],
)
def test_a_pipeline_gives_its_own_outputs(tiny_bert, architecture, config, side, settings):
    tokenizer = copy.deepcopy(tiny_bert.tokenizer)
    tokenizer.padding_side = side
    pipeline = tiny_pipeline(tokenizer, architecture, config, **settings)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "film", "!", "cafe"], rng.integers(1, 9))) for _ in range(40)]
    own = [max(labels, key=lambda each: each["label"])["score"] for labels in pipeline(texts, top_k=None)]
    regression = config.get("problem_type") == "regression"
    report = reportgen.evaluate(pipeline, texts, rng.random(40) if regression else np.arange(40) % 2)
    found = report.errors().sort_index()["y_pred" if regression else "y_score"]
    assert found.tolist() == pytest.approx(own, abs=1e-5)
    assert report.to_dict()["explanation"]["cases"]


def test_a_pipeline_reads_a_large_file(tiny_bert, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text(
        "review,label\n" + "good film,bueno\nunbelievable film !,0\ncafe,neutro\n" * 20
    )
    expected = reportgen.evaluate(tiny_bert, tmp_path / "t.csv", "label").to_dict()
    monkeypatch.setattr("reportgen.ingestion.tables.TEXT_BYTES", 0)
    monkeypatch.setattr("reportgen.engines.sampling.fits_in_a_sample", lambda rows: False)
    found = reportgen.evaluate(tiny_bert, tmp_path / "t.csv", "label").to_dict()
    assert found["confusion"] == expected["confusion"] and "scale" in found["provenance"]


class Squeezed(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, batch):
        return self.body(batch).squeeze()


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_squeezed_head_on_a_batch_of_one(outputs):
    from sklearn.metrics import roc_auc_score

    torch.manual_seed(0)
    model = Squeezed(nn.Sequential(nn.Conv2d(1, outputs, 3), nn.AdaptiveAvgPool2d(1)))
    X, y, _ = shapes(257, 0, kinds=2)
    own = model(X).detach()
    report = reportgen.evaluate(model, X, y)
    assert values(report)["roc_auc"] == pytest.approx(
        roc_auc_score(y, own if outputs == 1 else own.diff()), abs=1e-3
    )
    assert report.to_dict()["explanation"]["method"] == "grad_cam"


def test_whole_numbers_reach_an_embedding_and_a_linear_layer():
    from sklearn.metrics import log_loss

    torch.manual_seed(0)
    tokens, y = torch.randint(20, (80, 5)), np.arange(80) % 2
    for model, given in (
        (nn.Sequential(nn.Embedding(20, 3), nn.Flatten(), nn.Linear(15, 2)), tokens),
        (nn.Sequential(nn.EmbeddingBag(20, 3), nn.Linear(3, 2)), tokens),
        (nn.Linear(5, 2), tokens.float()),
    ):
        expected = log_loss(y, model(given).detach().double().softmax(1))
        assert values(reportgen.evaluate(model, tokens, y))["log_loss"] == pytest.approx(expected)
