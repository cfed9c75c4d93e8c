"""How one report names its metrics, classes, requirements and rules."""

from collections.abc import Sequence
from typing import Any

from reportgen.metrics.catalogue import METRICS, describe
from reportgen.render import repairs
from reportgen.render.language import NO_BREAK, Language
from reportgen.results.base import Estimate, Label, stand_in_number
from reportgen.results.decision import Finding, Requirement
from reportgen.results.report import Results
from reportgen.results.segments import Condition
from reportgen.tasks import TASKS

SIGNS = {">": ">", ">=": "≥", "<": "<", "<=": "≤", "==": "="}
# What a name, and a list of categories, may take up on page one.
SHORT_WORDS, SHORT_CHARACTERS, LISTED_VALUES = 4, 36, 3
# Elsewhere, as many as a sentence can list.
LISTED_NAMES = 8


class ReportFormatter:
    """With `brief`, the user's names are cut short, for the parts of page one that have a limit."""

    def __init__(self, results: Results, t: Language, *, brief: bool = False, decimals: int = 3) -> None:
        self.results, self.t, self.brief, self.decimals = results, t, brief, decimals
        self.task = TASKS[results.task]
        # Swapped columns, or class codes that differ, also put a model below chance, and say more.
        decision = results.decision
        explained = any(each.cause == "distribution_shift" for each in decision.repairs) or any(
            each.code == "exchanged_classes" for each in decision.findings
        )
        self.reversed = None if explained else self.task.reversed(results)

    def briefly(self) -> "ReportFormatter":
        return ReportFormatter(self.results, self.t, brief=True)

    def name(self, text: str) -> str:
        if not self.brief:
            return text
        whole = " ".join(text.split())
        short = " ".join(whole.split()[:SHORT_WORDS])[:SHORT_CHARACTERS].rstrip()
        return short if short == whole else short + "…"

    def column(self, name: str) -> str:
        """The columns of an image are ours to name; all others are the user's."""
        ours = self.results.input == "image" and f"image.{name}" in self.t.sentences
        return self.t(f"image.{name}") if ours else self.name(name)

    def class_name(self, k: int) -> str:
        results = self.results
        assert results.classes is not None
        label, given = results.classes[k], results.class_names and results.class_names[k]
        if given:
            return self.name(given)
        if results.provenance.source == "counts" and results.classes == [0, 1]:
            return self.t("class.positive" if k else "class.negative")
        return self.t("class.other") if label is None else self.name(str(label))

    def quoted_class(self, k: int) -> str:
        return self.t.quoted(self.class_name(k))

    def outcome(self, value: Label) -> str:
        """A truth or a prediction."""
        if self.results.classes is None:
            return self.amount(float(value or 0))
        return self.class_name(self.results.classes.index(value))

    def cell(self, value: Label) -> str:
        if value is None:
            return self.t("format.missing")
        if number := stand_in_number(value):
            return self.t("format.stand_in", number=number)
        if isinstance(value, bool | str):
            return self.name(str(value))
        # Years and postcodes take no thousands separator.
        return (
            str(value) if isinstance(value, int) and 0 <= value < 10_000 else self.t.number(value, digits=6)
        )

    def with_unit(self, number: str, power: str = "") -> str:
        return f"{number}{NO_BREAK}{self.name(self.results.unit)}{power}" if self.results.unit else number

    def amount(self, value: float) -> str:
        return self.with_unit(self.t.number(value))

    def metric(self, metric: str, form: str = "name", of_class: int | None = None) -> str:
        """`form` is "name", or "the" or "a" for the name with its article."""
        name = self.t(f"metric.{metric}.{form}") if metric in METRICS else self._stored_name(metric)
        return (
            name
            if of_class is None
            else self.t("format.of_class", metric=name, name=self.quoted_class(of_class))
        )

    def _stored_name(self, metric: str) -> str:
        """Of a metric that this release lacks."""
        names = self.results.metric_info[metric].names
        return names.get(self.t.code) or next(iter(names.values()), metric)

    def meaning(self, metric: str) -> str:
        return self.t(f"metric.{metric}.meaning") if metric in METRICS else ""

    def reason(self, code: str) -> str:
        """A metric that this release lacks may bring a reason that it lacks too."""
        return self.t(f"reason.{code if f'reason.{code}' in self.t.sentences else 'unknown'}")

    def _bare(self, metric: str, value: float, marks: Sequence[float]) -> str:
        info = describe(metric, self.results)
        if info.unit == "score" and abs(value) < 100:
            return self.t.score(value, marks, self.decimals)
        return self.t.number(value, marks, digits=info.digits)

    def _scaled(self, metric: str, number: str) -> str:
        match describe(metric, self.results).unit:
            case "percent":
                return self.t("format.percent", number=number)
            case "target":
                return self.with_unit(number)
            case "target_squared":
                return self.with_unit(number, "²")
            case _:
                return number

    def _marks(self, metric: str) -> list[float]:
        required = [
            c.requirement for c in self.results.decision.requirements if c.requirement.metric == metric
        ]
        return [each.threshold for each in required] + [-each.threshold for each in required if each.absolute]

    def value(self, metric: str, value: float | None) -> str:
        return "—" if value is None else self._scaled(metric, self._bare(metric, value, self._marks(metric)))

    def interval(self, metric: str, estimate: Estimate, form: str = "range") -> str:
        if estimate.low is None or estimate.high is None:
            return ""
        low, high = (self._bare(metric, end, self._marks(metric)) for end in (estimate.low, estimate.high))
        return self.t(
            f"format.{'span' if estimate.low < 0 else form}", low=low, high=self._scaled(metric, high)
        )

    def estimate(self, metric: str, estimate: Estimate) -> dict[str, str]:
        return {
            "value": self.value(metric, estimate.value),
            "interval": self.interval(metric, estimate),
            "reason": self.reason(estimate.reason) if estimate.reason else "",
        }

    def level(self, value: float | None) -> str:
        """An error rate, or a regression's MAE."""
        if value is None:
            return "—"
        return self.t.percent(value) if self.task.has_classes else self.amount(value)

    def bound(self, requirement: Requirement) -> str:
        sign = "±" if requirement.absolute else ""
        return self._scaled(requirement.metric, sign + self.t.exact(requirement.threshold))

    def requirement(self, requirement: Requirement) -> str:
        name = self.metric(requirement.metric, "name", requirement.of_class)
        if requirement.absolute:
            return self.t("format.within", metric=name, bound=self.bound(requirement))
        return f"{name} {SIGNS[requirement.op]}{NO_BREAK}{self.bound(requirement)}"

    def metric_listing(self, names: Sequence[str]) -> str:
        """The first three, and "others"."""
        return self.t.listing([*names[:3], self.t("format.other_metrics")] if len(names) > 3 else names)

    def rule(self, conditions: Sequence[Condition]) -> str:
        lists_last = sorted(conditions, key=lambda condition: condition.op == "in")
        return self.t.listing(self.condition(condition) for condition in lists_last)

    def condition(self, condition: Condition) -> str:
        t, value = self.t, condition.value
        column = self.column(condition.column)
        if condition.derived:
            column = t(f"derived.{condition.derived}", word=self.name(condition.word or ""))
            if value is True:
                return column
        if condition.op == "missing":
            return t("condition.missing", column=column)
        if isinstance(value, list):
            shown = [t.quoted(self.cell(each)) for each in (value[:LISTED_VALUES] if self.brief else value)]
            others = [t("condition.others")] if len(shown) < len(value) else []
            return t("condition.among", column=column, values=t.listing(shown + others, "or"))
        cut = t.exact(value) if isinstance(value, float) else self.cell(value)
        return f"{column}{NO_BREAK}{SIGNS[condition.op]}{NO_BREAK}{cut}"

    def finding(self, finding: Finding, part: str = "evidence") -> str:
        """`part` is "evidence", "action" for a cause that was found, or "short" for a leak."""
        if "repair" in finding.facts:
            return repairs.finding(self, finding, part)
        t, facts = self.t, self.facts(finding.facts)
        if finding.code in ("none_enough", "too_few_rows"):
            facts["best"] = repairs.best_attempt(self, facts)
            facts["curve"] = t(f"repair.curve.{facts['slope']}", **facts) if "slope" in facts else ""
        key = f"finding.{finding.cause}.{finding.code}.{part}"
        text = t(key if key in t.sentences else f"finding.any.{finding.code}.{part}", **facts).strip()
        if part == "action" and "parameter" in facts:
            return t(f"finding.tune.{facts['direction']}", action=text, **facts)
        return text

    def facts(self, given: dict[str, Any]) -> dict[str, Any]:
        """A finding's facts, with those that are not plain numbers already worded."""
        t, facts = self.t, dict(given)
        if compared_on := facts.get("compared_on") or self.results.decision.reference_metric:
            facts["metric"] = self.metric(compared_on, "the")
        for name in facts.keys() & {"reference", "family", "where"}:
            facts[name] = t(f"{name}.{facts[name]}")
        for name in facts.keys() & {"with_gaps", "complete"}:
            facts[name] = self.level(facts[name])
        if columns := facts.get("columns") or ([facts["column"]] if "column" in facts else []):
            facts["columns"] = self._some(
                [t.quoted(self.column(column)) for column in columns], "more_columns"
            )
        if "classes" in facts:
            facts["classes"] = self._some([self.quoted_class(k) for k in facts["classes"]], "more_classes")
        if measure := facts.get("measure"):
            facts |= {name: self.value(measure, facts[name]) for name in ("tested", "validated")}
            facts["measure"] = self.metric(measure, "the")
        if "column" in facts:
            facts["column"] = t.quoted(self.column(facts["column"]))
        return facts

    def _some(self, names: list[str], more: str) -> str:
        most = LISTED_VALUES if self.brief else LISTED_NAMES
        return self.t.listing(
            [*names[:most], self.t(f"format.{more}", count=len(names) - most)] if len(names) > most else names
        )
