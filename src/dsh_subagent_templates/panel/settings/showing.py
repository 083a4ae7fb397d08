"""Puts problems and the declarations of keys into the form that the page draws."""

from collections.abc import Iterable
from dataclasses import replace

from ...core.config.keys import Key
from ...core.config.masking import SECRET_MAPS
from ...core.config.models import Model
from ...core.config.problems import UNSUPPORTED, is_unknown_key
from ...core.config.problems import problem as worded
from ...core.errors import Problem
from .wire import DeclaredKey, ShownProblem, Words


def shown(problems: Iterable[Problem]) -> list[ShownProblem]:
    return [
        ShownProblem(
            message=problem.message,
            severity=problem.severity,
            path=list(problem.path),
            key=problem.key,
            file=problem.file,
            line=problem.line,
            unknown_key=is_unknown_key(problem),
            code=problem.code,
            values=dict(problem.values),
        )
        for problem in map(_in_plain_words, problems)
    ]


def _in_plain_words(found: Problem) -> Problem:
    if found.code != UNSUPPORTED:
        return found
    # A backend takes these keys, and its reason says which values.
    code = "unsupported.because" if found.path[-1] in ("sandbox", "reasoningEffort") else UNSUPPORTED
    return replace(worded(code, found.path, found.severity, **found.values), file=found.file, line=found.line)


def declared(key: Key, *, in_template: bool = False) -> DeclaredKey:
    about, in_template = key.about, in_template or key.name == "templates"
    return DeclaredKey(
        name=key.name,
        kind=key.kind,
        label=Words(en=about.label or key.name, zh=about.zh[0]),
        help=Words(en=about.help, zh=about.zh[1]),
        default=key.default.dump() if isinstance(key.default, Model) else key.default,
        required=key.required,
        part=about.part,
        rare=about.rare,
        look=about.look,
        source=about.source,
        empty=Words(en=about.empty[0], zh=about.empty[1]) if about.empty else None,
        secret=key.kind == "map" and key.name in SECRET_MAPS and not in_template,
        choices=list(key.choices),
        choice_labels={value: Words(en=en, zh=zh) for value, (en, zh) in about.choices.items()},
        members=[declared(member, in_template=in_template) for member in key.members],
        item=declared(key.item, in_template=in_template) if key.item else None,
    )
