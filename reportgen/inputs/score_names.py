"""Reads the class out of the name of a column of scores: prob_spam, .pred_No, P(dog)."""

import re
from collections.abc import Sequence
from os.path import commonprefix

from reportgen.inputs.labels import NEGATIONS, Classes, key, plain, polarities, words
from reportgen.results.base import Label

_PROBABILITY = {"prob", "probs", "proba", "probability", "probabilidad", "pred"}
_CONFIDENCE = {"confidence", "confianza", "conf"}
# A number after one of these counts runs, and is no class.
_RUN_WORDS = {"model", "modelo", "fold", "seed", "run", "v", "epoch", "version"}
_STOP_WORDS = {
    *_PROBABILITY,
    *_CONFIDENCE,
    *("p", "pr", "score", "scores", "puntuación", "puntuacion", "logit", "prediction", "predicted"),
    *("class", "clase", "label", "of", "de", "for"),
}


def trimmed(names: Sequence[object]) -> list[str]:
    """Without the words that all of them start or end with."""
    texts = [str(name) for name in names]
    start = re.match(r"(.*[\W_])?", commonprefix(texts), re.DOTALL)
    end = re.match(r"(.*[\W_])?", commonprefix([text[::-1] for text in texts]), re.DOTALL)
    assert start and end
    cut = [text[start.end() : len(text) - end.end()] for text in texts]
    return cut if all(cut) else [text[start.end() :] or text for text in texts]


def labels_of(classes: Classes, names: Sequence[object]) -> list[Label]:
    """The label that each of several columns names, in the spelling that finds most classes."""
    by_words = {_joined(label): label for label in classes.spellings}
    bare = [" ".join(word for word in words(str(name)) if word not in _STOP_WORDS) for name in names]
    spellings: list[Sequence[object]] = [trimmed(names), names, bare]
    readings = [
        [
            plain(name) if classes.find(name) is not None else by_words.get(_joined(name), plain(name))
            for name in each
        ]
        for each in spellings
    ]
    return max(readings, key=lambda labels: len({classes.find(label) for label in labels} - {None}))


def _joined(label: object) -> str:
    return " ".join(words(str(label))) or str(label)


def are_numbered(names: Sequence[object]) -> bool:
    """Such as V1, V2, V3."""
    numbers = [int(found[0]) if (found := re.search(r"\d{1,4}$", name)) else -1 for name in trimmed(names)]
    return numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(names)))


def class_of_column(classes: Classes, name: object) -> int | None:
    """Which of two classes a single column is named after. With 0 or "no" among them, only a name like prob_0
    counts: model_0 and no_show say nothing."""
    if not isinstance(name, str) or name.isdigit():
        return None
    if (exact := classes.find(name)) is not None:
        return exact
    in_name = words(re.sub(r"^y[\W_]", "", name))
    spelled = [words(str(value)) for value in classes.values]
    meanings = polarities(classes.values)
    if meanings == [None, None] and all(isinstance(key(value), str | None) for value in classes.values):
        return _mentioned(in_name, spelled)
    rest = [word for word in in_name if word not in _STOP_WORDS]
    # As in P(Churn=No) and target_0_probability, but not in fold_0_pred.
    scored = {"p", "prediction", *_PROBABILITY} & set(in_name)
    if len(rest) > 1 and scored and rest[-2] not in _RUN_WORDS and rest not in spelled:
        rest = rest[-1:]
    if rest in spelled:
        return spelled.index(rest)
    if len(rest) == 1 and (found := classes.find(rest[0])) is not None:
        return found
    meaning = polarities(rest)[0] if len(rest) == 1 and rest[0].isalpha() else None
    return meanings.index(meaning) if meaning is not None and meaning in meanings else None


def _mentioned(in_name: list[str], spelled: list[list[str]]) -> int | None:
    name, phrases = f" {' '.join(in_name)} ", [f" {' '.join(each)} " for each in spelled]
    found = [code for code in (0, 1) if phrases[code] in name]
    if len(found) == 2:  # "no fraude" holds "fraude" too.
        found = [code for code in found if phrases[code] not in phrases[1 - code]]
    if len(found) != 1:
        return None
    negated = any(f" {negation}{phrases[found[0]]}" in name for negation in NEGATIONS)
    return 1 - found[0] if negated else found[0]


def is_confidence(name: object) -> bool:
    in_name = words(str(name))
    return bool(_CONFIDENCE & set(in_name)) or in_name == ["prediction", "score"]


def is_output(name: str) -> bool:
    """Whether a column is named as a model's outputs are."""
    stems = ("predict", "predic", "yhat", "logit")
    return any(word in _PROBABILITY | _CONFIDENCE or word.startswith(stems) for word in words(name))
