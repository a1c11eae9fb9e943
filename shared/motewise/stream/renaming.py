"""Gives classes and sources new names in what a zone has saved."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from motewise.learn.export import with_classes
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.hints import LearnedHint
from motewise.stream.inputs.past import with_channels
from motewise.stream.results import Answer, ModelFigures
from motewise.stream.settings import Channel


@dataclass
class Renaming:
    """Each maps old names to new."""

    classes: Mapping[str, str]
    sources: Mapping[str, str]

    def answer(self, answer: Answer) -> Answer:
        """Its reason stays as it was worded."""
        return with_fields(
            answer,
            best=answer.best and self.classes.get(answer.best, answer.best),
            classes=_each(answer.classes, self.classes),
            proba=self._summed(answer.proba),
            mass=self._summed(answer.mass),
            dead=_each(answer.dead, self.sources),
            dissenting=_each(answer.dissenting, self.sources),
            lying=_each(answer.lying, self.sources),
            repairs=[each._replace(source=self._source(each.source)) for each in answer.repairs],
            rescaled=tuple(map(self._channel, answer.rescaled)),
        )

    def models(self, data: bytes) -> bytes | None:
        """None if they know both names, and so cannot be kept."""
        models = ZoneModels.from_bytes(data)
        summary, old = models.summary, models.sources
        classes, sources = list(_each(old.classes, self.classes)), _each(old.names, self.sources)
        if len(classes) < len(old.classes) or len(sources) < len(old.names):
            return None
        channels = [*map(self._channel, summary.channels)]
        files = {self._source(n): with_classes(f, self.classes) for n, f in old.files.items()}
        models.sources = replace(old, channels=channels, classes=classes, files=files)
        models.summary = with_fields(
            summary,
            channels=channels,
            classes=classes,
            scarce=_each(summary.scarce, self.classes),
            hints=tuple(map(self._hint, summary.hints)),
        )
        return models.to_bytes()

    def figures(self, figures: ModelFigures) -> ModelFigures:
        return with_fields(figures, classes=_each(figures.classes, self.classes))

    def past(self, data: bytes) -> bytes:
        return with_channels(data, self._channel)

    def _source(self, name: str) -> str:
        return self.sources.get(name, name)

    def _channel(self, channel: Channel) -> Channel:
        return self._source(channel[0]), channel[1]

    def _summed(self, values: Mapping[str, float]) -> dict[str, float]:
        summed: dict[str, float] = {}
        for old, value in values.items():
            name = self.classes.get(old, old)
            summed[name] = summed.get(name, 0.0) + value
        return summed

    def _hint(self, learned: LearnedHint) -> LearnedHint:
        hint = with_fields(
            learned.hint,
            source=self._source(learned.hint.source),
            means=_each(learned.hint.means, self.classes),
            otherwise=_each(learned.hint.otherwise, self.classes),
        )
        return with_fields(learned, hint=hint)


def _each(names: Iterable[str], new: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(new.get(name, name) for name in names))
