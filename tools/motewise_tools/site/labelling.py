"""What the `label` commands do. They act on the store, whether or not the sink is running."""

import sys
import time
from pathlib import Path

import typer

from motewise.core.errors import InputError
from motewise.stream.results import ModelFigures
from motewise.stream.zone.suggest import Suggestion
from motewise_sink.config.site_file import load_site
from motewise_sink.labels.commands import (
    Command,
    LabelNow,
    LabelSpans,
    Redo,
    Rollback,
    Undo,
    check_span,
    execute,
)
from motewise_sink.labels.current import replaced_s, zone_classes
from motewise_sink.labels.lengths import spoken_length
from motewise_sink.labels.suggestions import suggestions
from motewise_sink.labels.verdict import judged
from motewise_sink.labels.wording import by_class
from motewise_sink.store import label_log, read_or_empty
from motewise_sink.store.opening import open_store
from motewise_sink.store.past import ZonePast
from motewise_sink.store.requests import catch_up
from motewise_sink.timekeeping.judge import ClockJudge
from motewise_sink.timekeeping.system_clock import SystemClock
from motewise_tools.site.typed_times import length_s, shown, span
from motewise_tools.tables.options import TableOptions
from motewise_tools.terminal import tell, working

ASK_ABOVE_S = 86400  # of other labels, which a mistyped date would replace


def _log_line(one: label_log.Labelled) -> str:
    when = f"{shown(one.start):<19}" + ("" if one.kind == "end" else f" to {shown(one.end)}")
    name = ", ".join(one.names) or ("(label ended)" if one.kind == "end" else "(no label)")
    notes = [one.origin]
    if one.stretches > 1:
        notes.append(f"{one.stretches:,} stretches")
    if one.undone:
        notes.append("undone")
    if one.stands_until is None and one.given_s:
        notes.append("all replaced")
    elif one.stands_until and one.standing_s < one.given_s:
        lengths = " of ".join(map(spoken_length, (one.standing_s, one.given_s)))
        stands = "would stand" if one.undone else "stands"
        notes.append(f"{lengths} {stands}, until {shown(one.stands_until)}")
    return f"{one.action:>4}  {when:<42}  {name}  ({', '.join(notes)})"


def suggestion_line(one: Suggestion) -> str:
    return f'--from "{shown(one.start)}" --to "{shown(one.end)}"  # {one.why}'


def _figures_line(figures: ModelFigures) -> str:
    return (
        f"{figures.hit_rate:.0%} right, with {figures.set_size:.2f} classes in a set; from"
        f" {spoken_length(figures.labelled_s)} in {figures.stretches:,} stretches of"
        f" {', '.join(figures.classes)}"
    )


class Labelling:
    """Of one zone, which need not be named if the site has no other. Each method prints."""

    def __init__(self, path: Path, zone: str | None) -> None:
        self._site = site = load_site(path)
        self._zone = site.zone_or_only(zone)
        self._config = site.zone(self._zone)

    def now(self, name: str | None, length: str | None = None) -> None:
        self._check_clock()
        self._carry_out(LabelNow(name, None if length is None else length_s(length)))

    def was(
        self, name: str | None, start: str | None, end: str | None, length: str | None, yes: bool
    ) -> None:
        self._check_clock()
        first, last = span(start, end, length, time.time())
        if not yes and sys.stdin.isatty():  # a script is told afterwards, and can undo
            self._ask(first, last, name)
        self._carry_out(LabelSpans([(first, last, name)]))
        to_come = ", which is still to come" * (first > time.time())
        print(f"from {shown(first)} to {shown(last)}{to_come}")

    def import_table(self, file: Path, options: TableOptions) -> None:
        from motewise_tools.site.intervals import read_intervals  # only this needs pandas

        with working(f"Reading {file}"), read_or_empty(self._site.store.path) as history:
            classes = zone_classes(history, self._site, self._zone)
            spans, notes = read_intervals(file, self._zone, classes, options)
        tell(notes)
        self._carry_out(LabelSpans(spans), "import")
        first, last = min(one[0] for one in spans), max(one[1] for one in spans)
        print(f"rows: {len(spans):,}, from {shown(first)} to {shown(last)}")

    def undo(self, action: int | None) -> None:
        self._carry_out(Undo(action))

    def redo(self, action: int | None) -> None:
        self._carry_out(Redo(action))

    def roll_back(self, version: int | None) -> None:
        self._carry_out(Rollback(version))

    def show_labels(self, count: int) -> None:
        with read_or_empty(self._site.store.path) as history:
            log = label_log.latest(history, self._zone, count)
        for entry in reversed(log):
            print(_log_line(entry))
        if not log:
            print(f"{self._zone} has no labels yet")

    def show_suggestions(self, count: int) -> None:
        with read_or_empty(self._site.store.path) as history:
            found = suggestions(ZonePast(history, self._zone, self._config), count)
        for one in found:
            print(suggestion_line(one))
        if not found:
            print(f"{self._zone} has no unlabelled stretch with readings that would add anything")

    def show_models(self) -> None:
        with read_or_empty(self._site.store.path) as history:
            models = [(m, history.model_figures(m.version)) for m in history.models(self._zone)]
            verdict = judged(ZonePast(history, self._zone, self._config), time.time()).verdict
        for model, figures in models:
            in_use = "  (in use)" * model.active
            print(f"{model.version:>4}  {shown(model.made):<19}  {model.note}{in_use}")
            if figures:
                print(f"{'':<27}{_figures_line(figures)}")
        if not models:
            print(f"{self._zone} has no model yet")
        print(f"\n{verdict.text}")

    def _ask(self, start: float, end: float, name: str | None) -> None:
        check_span(start, end, time.time())
        with read_or_empty(self._site.store.path) as history:
            replaced = replaced_s(history, self._zone, [(start, end, None)])
        replaced = {
            old: s for old, s in replaced.items() if old.casefold() != (name or "").casefold()
        }
        if sum(replaced.values()) > ASK_ABOVE_S:
            question = f"From {shown(start)} to {shown(end)} this replaces {by_class(replaced)}."
            typer.confirm(f"{question} Go on?", abort=True, err=True)

    def _check_clock(self) -> None:
        with read_or_empty(self._site.store.path) as history:
            if trouble := ClockJudge(self._site, history).trouble(SystemClock().read()):
                raise InputError(f"no time can be labelled yet, as {trouble}")

    def _carry_out(self, command: Command, origin: str = "command line") -> None:
        catch_up(self._site.store.path)
        with open_store(self._site) as store:
            reply = execute(store, self._site, self._zone, command, time.time(), origin)
        print(f"{self._zone}: {reply.text}")
