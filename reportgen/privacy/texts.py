"""Which parts of a text may be shown."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property

import pandas as pd

from reportgen.inputs.identifiers import PRIVATE
from reportgen.privacy import lexicon
from reportgen.privacy.lexicon import ANY_STOP_WORD, PARTICLES, STREET_FIRST, STREET_LAST, TITLES
from reportgen.results.base import FEWEST_SHARING, MASK

Span = tuple[int, int]
_TOKEN = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*")
_NEW_SENTENCE = re.compile(r"[.!?¿¡\n\"“«:]")
_WITHIN_A_NAME = (" ", "-", "  ", ". ", ".", "_")
# The texts that are read to learn a column's words, and the characters of each.
READ_TEXTS, READ_CHARACTERS = 3000, 2000
# The uses of a word that show whether it is mostly a name.
USES = 10
# A word in this share of the texts is part of how they are written, even beside a name.
FREQUENT = 0.03
# Two words that so few texts use, the second of them a name, are likelier a person than a phrase.
RARE = 3


class TextColumn:
    def __init__(self, column: pd.Series, identifiers: Iterable[str]) -> None:
        """`identifiers` are the values of the table's personal columns."""
        self.column, self.identifiers = column, identifiers
        self._is_usable, self._partner = cache(self._usable), cache(self._find_partner)

    @cached_property
    def _texts(self) -> list[str]:
        """Distinct ones, since a text that is sent ten times shares its words with nobody."""
        distinct = (
            self.column.iloc[:: max(1, len(self.column) // (3 * READ_TEXTS))].dropna().unique().tolist()
        )
        return [str(text)[:READ_CHARACTERS] for text in distinct[:READ_TEXTS]]

    @cached_property
    def _lowered(self) -> list[str]:
        return [text.lower() for text in self._texts]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(word for text in self._lowered for word in set(_TOKEN.findall(text)))

    @cached_property
    def _own_words(self) -> set[str]:
        return {
            word for value in self.identifiers for word in _TOKEN.findall(lexicon.plain(value))
        } - ANY_STOP_WORD

    @cached_property
    def _languages(self) -> tuple[str, ...]:
        """A dictionary takes a while to load, and each has words that are names in the other language."""
        both = lexicon.STOP_WORDS["en"] & lexicon.STOP_WORDS["es"]
        uses = {
            code: sum(self._counts[word] for word in stop - both) for code, stop in lexicon.STOP_WORDS.items()
        }
        return tuple(code for code, count in uses.items() if count >= max(uses.values()) / 10)

    def _is_frequent(self, word: str) -> bool:
        return word in ANY_STOP_WORD or (
            self._counts[word] >= max(FEWEST_SHARING, FREQUENT * len(self._texts))
            and not lexicon.is_name(word)
        )

    def _uses(self, phrase: str) -> list[tuple[str, Span]]:
        pattern = re.compile(
            r"(?<![^\W_])" + r"[\W_]+".join(map(re.escape, phrase.split())) + r"(?![^\W_])", re.IGNORECASE
        )
        found, first = [], phrase.split()[0]
        for text, lowered in zip(self._texts, self._lowered, strict=True):
            if first in lowered and (match := pattern.search(text)):
                found.append((text, match.span()))
                if len(found) == USES:
                    break
        return found

    def _usable(self, word: str) -> bool:
        """Of a word on its own: an ordinary one, or one that many texts share and do not use as a name."""
        if word.isalpha() and ((len(word) == 1 and word.isascii()) or lexicon.is_word(word, self._languages)):
            return True
        if lexicon.is_public_name(word) and not lexicon.is_name(word):
            return True
        if (
            self._counts[word] < FEWEST_SHARING
            or lexicon.is_name(word)
            or lexicon.plain(word) in self._own_words
        ):
            return False
        if re.search(r"\d{4}", word):
            return False
        as_a_name = 0
        for text, (start, end) in (uses := self._uses(word)):
            before = list(_TOKEN.finditer(text, max(start - 40, 0), start))[-2:]
            capital = (
                text[start:end].istitle()
                and before
                and not _NEW_SENTENCE.search(text, before[-1].end(), start)
            )
            as_a_name += bool(capital or any(self._opens_a_name(each[0].lower()) for each in before))
        return 2 * as_a_name < len(uses) and self._partner(word) is None

    def _find_partner(self, word: str) -> str | None:
        """The word that an unknown one nearly always stands beside, as the two halves of a name do."""
        if (
            len(word) < 4
            or not word.isalpha()
            or self._counts[word] < FEWEST_SHARING
            or lexicon.is_word(word, self._languages)
        ):
            return None
        beside: Counter[str] = Counter()
        for text, (start, end) in (uses := self._uses(word)):
            before, after = (
                _TOKEN.findall(text[max(start - 40, 0) : start].lower()),
                _TOKEN.findall(text[end : end + 40].lower()),
            )
            neighbours = {each for each in (*before[-1:], *after[:1]) if each.isalpha()} - ANY_STOP_WORD
            beside.update(sorted(neighbours))  # Sorted, so that a tie ends alike in every run.
        return next((each for each, times in beside.most_common(1) if times >= 0.9 * len(uses)), None)

    def _opens_a_name(self, word: str) -> bool:
        return word in TITLES or (lexicon.is_given_name(word) and not lexicon.is_word(word, self._languages))

    def hidden(self, text: str) -> list[Span]:
        """In order, with neighbours joined."""
        tokens = list(_TOKEN.finditer(text))
        words = [token[0].lower() for token in tokens]
        gaps = [text[a.end() : b.start()] for a, b in zip([*tokens[:1], *tokens], tokens, strict=False)]
        opens = [place == 0 or bool(_NEW_SENTENCE.search(gap)) for place, gap in enumerate(gaps)]
        hide = [not self._is_usable(word) for word in words]
        private = [match.span() for match in PRIVATE.finditer(text)]
        inside = [overlaps(private, *token.span()) for token in tokens]
        # Whether a word and the one before it could be parts of one name, as in "Pérez, Ana".
        joined = [
            place > 0
            and not (inside[place] or inside[place - 1])
            and (gap in _WITHIN_A_NAME or (gap == ", " and (hide[place] or lexicon.is_name(words[place]))))
            for place, gap in enumerate(gaps)
        ]
        for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
            if gaps[place] in ("'", "’") and word in ("s", "t", "m", "d", "re", "ve", "ll"):
                hide[place] = False
                hide[place - 1] &= word != "t"
            elif token[0].istitle() and len(word) > 1 and word not in ANY_STOP_WORD and not opens[place]:
                hide[place] |= lexicon.is_name(word) or not (
                    lexicon.is_public_name(word) or self._is_frequent(word)
                )
            elif lexicon.is_name(word):
                opening_name = (
                    token[0].istitle() and lexicon.is_given_name(word) and self._is_mostly_a_name(word)
                )
                hide[place] |= opening_name or lexicon.plain(word) in self._own_words
        for place in self._names(words, joined, hide.copy()) | self._addresses(words, gaps):
            hide[place] = True

        spans = [token.span() for token, hidden in zip(tokens, hide, strict=True) if hidden]
        merged: list[Span] = []
        for start, end in sorted([*spans, *private]):
            if merged and re.fullmatch(r"[ ./-]?", text[merged[-1][1] : start]):
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def _names(self, words: list[str], joined: list[bool], unknown: list[bool]) -> set[int]:
        """A name that is also a word, such as Rosa or Baker, is told by the company that it keeps."""

        def neighbour(place: int, step: int) -> int | None:
            next_to_it = place + step
            while 0 <= (place := place + step) < len(words) and joined[max(place, place - step)]:
                if (word := words[place]) not in PARTICLES:
                    # "de la" joins ordinary words far more often than names.
                    plausible = place == next_to_it or unknown[place] or lexicon.is_name(word)
                    return place if plausible and word.isalpha() and not self._is_frequent(word) else None
            return None

        found: set[int] = set()
        for place, word in enumerate(words):
            after, before = neighbour(place, 1), neighbour(place, -1)
            if unknown[place] and (partner := self._partner(word)):
                found |= {
                    each
                    for each in (place - 1, place + 1)
                    if words[each : each + 1] == [partner] and joined[max(each, place)]
                }
            if word in TITLES and after is not None and (word != "don" or "es" in self._languages):
                found.add(after)
            if not lexicon.is_name(word) and place not in found:
                continue
            beside = [each for each in (before, after) if each is not None]
            company = [each for each in beside if unknown[each] or lexicon.is_name(words[each])]
            if before == place - 1 and all(self._counts[words[each]] <= RARE for each in (before, place)):
                company.append(before)
            if company:
                found |= {place, *company}
            # What follows a given name is its surname, and in Spanish there are two.
            if (
                lexicon.is_given_name(word)
                and after is not None
                and (unknown[place] or company or self._is_mostly_a_name(word))
            ):
                second = neighbour(after, 1) if "es" in self._languages else None
                found |= {place, after} | (
                    {second}
                    if second is not None and (second == after + 1 or lexicon.is_name(words[second]))
                    else set()
                )
            if unknown[place] and before is not None and not lexicon.is_given_name(word):
                found.add(before)
        return found

    def _is_mostly_a_name(self, word: str) -> bool:
        """A dictionary has John and María in lower case too. Texts that seldom use a word do not show that it
        is one."""
        return self._counts[word] < max(FEWEST_SHARING, len(self._texts) / 100)

    def _addresses(self, words: list[str], gaps: list[str]) -> set[int]:
        """A street with a number near it; and numbers in groups, as in a date or a phone."""
        found: set[int] = set()
        numbers = [any(map(str.isdigit, word)) for word in words]
        for place, word in enumerate(words):
            if word in STREET_FIRST and len(word + gaps[min(place + 1, len(words) - 1)].strip()) > 1:
                ends = [end for end in range(place + 2, min(place + 8, len(words))) if numbers[end]]
                found |= set(range(place + 1, ends[0] + 1)) if ends else set()
            if word in STREET_LAST or (len(word) > 2 and word.isdigit()):
                starts = [start for start in range(max(place - 4, 0), place - 1) if numbers[start]]
                found |= set(range(starts[0], place)) if starts else set()
            if place and numbers[place] and numbers[place - 1] and len(gaps[place]) <= 2:
                found |= {place - 1, place}
        return found

    def masked(self, text: str) -> str:
        for start, end in reversed(self.hidden(text)):
            text = text[:start] + MASK + text[end:]
        return text

    def shows(self, phrase: str) -> bool:
        """Of a word or two outside any text: whether most texts that hold it would show it."""
        if PRIVATE.search(phrase):
            return False
        words = _TOKEN.findall(phrase.lower())
        if not words:
            return True
        uses = [
            (text[max(start - 80, 0) : end + 80], min(start, 80), end - start)
            for text, (start, end) in self._uses(" ".join(words))
        ]
        hidden = sum(
            overlaps(self.hidden(text), start, start + size)
            for text, start, size in uses or [(phrase, 0, len(phrase))]
        )
        return 2 * hidden < max(len(uses), 1)


def overlaps(spans: list[Span], start: int, end: int) -> bool:
    return any(start < high and low < end for low, high in spans)
