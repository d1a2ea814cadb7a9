"""Make the error for a request that has no solution."""

from collections.abc import Sequence

from tfresolve.errors import NoSolution
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.specs import CondaSpec, PipSpec
from tfresolve.resolve import conflicts
from tfresolve.resolve.conflicts import Conflict
from tfresolve.resolve.dependencies import Option
from tfresolve.resolve.report import phrases
from tfresolve.resolve.report.conflicts import Hint, explain
from tfresolve.resolve.solution import Edit, Failure

_LOOSEN = "loosen or remove one of the requirements above"
_GAVE_UP = "not every older release was tried; pinning the packages above narrows the search"
_FLAGS = {Option.OVERRIDES: "--override", Option.TENSORFLOW: "--no-tensorflow"}
_EFFECTS = {Option.COMPAT_V1: ", which runs the code unedited on a TensorFlow 2"}


def refusal(failure: Failure, ways: Sequence[Sequence[Edit]], can_relax: bool) -> NoSolution:
    """Explain a failure. Each of `ways` changes the request so that it was seen to solve."""
    conflict, framework = failure.conflict, failure.context.framework
    error, index = error_for(conflict, framework), failure.context.sources.index
    if failure.tried_others:
        error.details += (f"no other release of {framework.title} that you allow does better",)
    if index.is_mirror and error.is_about_absence:
        error.details += (f"{index.display_url()} is a mirror, and may lag behind",)
    if not conflict.is_exhaustive:
        error.details += (_GAVE_UP,)
    relax = Hint("let --relax loosen the fewest pins") if can_relax else None
    hints = list(filter(None, (*map(_checked, ways), explain(conflict, framework).hint, relax)))
    error.hint = "; or ".join(hint.text for hint in hints) or _LOOSEN
    error.hint_names_option = any(hint.names_option for hint in hints)
    return error


def error_for(conflict: Conflict, framework: Framework) -> NoSolution:
    """Explain a conflict, with a line for each of its causes and each fact about it."""
    explanation = explain(conflict, framework)
    causes = (phrases.dependency(cause, framework) for cause in conflict.causes)
    details = dict.fromkeys([*causes, *explanation.facts])
    hint = explanation.hint.text if explanation.hint else ""
    error = NoSolution(explanation.message, details=details, hint=hint)
    error.is_about_absence = _is_about_absence(conflict)
    return error


def _is_about_absence(conflict: Conflict) -> bool:
    """Whether a conflict says that a package or a release doesn't exist."""
    match conflict:
        case conflicts.UnknownPackage() | conflicts.NoRelease() | conflicts.NoReleaseLoadsCuda():
            return True
        case conflicts.PipConflict(shortage=conflicts.Shortage("no-package" | "no-version")):
            return True
        case conflicts.CondaConflict(shortage=conflicts.Shortage("no-package")):
            return True
    return any(map(phrases.is_unpaired, conflict.causes))


def _checked(edits: Sequence[Edit]) -> Hint:
    text = f"this solves {' and '.join(map(_edit, edits))}"
    return Hint(text, any(isinstance(edit.part, Option) for edit in edits))


def _edit(edit: Edit) -> str:
    part, version = edit.part, edit.version
    if isinstance(part, Option):
        flag = _FLAGS.get(part, f"--{part.replace('_', '-')}")
        if edit.is_added:
            return f"with {flag} {version}".rstrip() + _EFFECTS.get(part, "")
        return f"with {flag} {version}" if version else f"without {flag}"
    old, operator = part.with_origin(f'"{part.text}"'), "=" if isinstance(part, CondaSpec) else "=="
    extras = ",".join(sorted(part.requirement.extras)) if isinstance(part, PipSpec) else ""
    new = f'"{part.name}{extras and f"[{extras}]"}{operator}{version}"'
    return f"with {new} in place of {old}" if version else f"without {old}"
