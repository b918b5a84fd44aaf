"""The decorator that gates a function."""

import functools
import inspect
import json
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar, Unpack, cast, overload

from ._asking import answer_async, ask_all
from ._command import Exit, run, run_async
from ._decision import Decision, Refused
from ._question import Options, Question, as_agent

P = ParamSpec("P")
R = TypeVar("R")


@overload
def gated(title: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def gated(
    title: str | None = None,
    /,
    *,
    editable: Collection[str] | None = None,
    hide: Collection[str] = (),
    **options: Unpack[Options],
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def gated(
    title: Callable[P, R] | str | None = None,
    /,
    *,
    editable: Collection[str] | None = None,
    hide: Collection[str] = (),
    **options: Unpack[Options],
) -> Callable[P, R] | Callable[[Callable[P, R]], Callable[P, R]]:
    """Each call asks with its arguments, runs once with those that were approved, and reports how it ended.

    Without an approval it raises `Refused`. Approvers may change the arguments that `editable` names, or without
    that, all that are plain JSON. Any other argument shows by its `repr`. `self`, and those that `hide` names,
    are not shown.
    """
    if callable(title):
        return gated()(title)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator cannot be gated, since it does its work after the call")
        signature = inspect.signature(function)
        unknown = {*hide, *(editable or ())} - signature.parameters.keys()
        if unknown:
            raise TypeError(f"{function.__name__} has no parameter {min(unknown)!r}")

        def begin(*args: Any, **kwargs: Any) -> _Call:
            return _Call(title or function.__name__, signature.bind(*args, **kwargs), editable, hide, options)

        @functools.wraps(function)
        def call_gated(*args: P.args, **kwargs: P.kwargs) -> R:
            call = begin(*args, **kwargs)
            call.take(*ask_all([call.question]))
            call.check_start(run(call.start()))
            try:
                result = function(*call.bound.args, **call.bound.kwargs)
            except BaseException as error:
                _check_end(run(call.end(error)))
                raise
            _check_end(run(call.end(None)))
            return result

        @functools.wraps(function)
        async def await_gated(*args: P.args, **kwargs: P.kwargs) -> Any:
            call = begin(*args, **kwargs)
            call.take(await answer_async(call.question))
            call.check_start(await run_async(call.start()))
            try:
                result = await cast(Any, function)(*call.bound.args, **call.bound.kwargs)
            except BaseException as error:
                _check_end(await run_async(call.end(error)))
                raise
            _check_end(await run_async(call.end(None)))
            return result

        return cast(Callable[P, R], await_gated) if inspect.iscoroutinefunction(function) else call_gated

    return decorate


class _Call:
    decision: Decision

    def __init__(
        self,
        title: str,
        bound: inspect.BoundArguments,
        editable: Collection[str] | None,
        hide: Collection[str],
        options: Options,
    ) -> None:
        bound.apply_defaults()
        self.bound = bound
        shown = {name: value for name, value in bound.arguments.items() if name not in hide and name != "self"}
        self.plain = [name for name, value in shown.items() if _is_plain(value)]
        fields = {name: value if name in self.plain else repr(value) for name, value in shown.items()}
        may_change = [name for name in self.plain if editable is None or name in editable]
        self.question = Question(title, fields, options, may_change, flags=["--expect-result"])

    def take(self, decision: Decision) -> None:
        """The function gets the approved values, as copies that nothing else can change."""
        if not decision:
            raise Refused(decision)
        self.decision = decision
        for name in self.plain:
            self.bound.arguments[name] = decision.fields[name]

    def start(self) -> list[str]:
        return self._report("started", "--if-approved")

    def check_start(self, ended: Exit) -> None:
        if ended.status == 1:
            raise Refused(
                replace(
                    self.decision,
                    approved=False,
                    status="refused",
                    by=[],
                    fields={},
                    reason=ended.said.strip(),
                )
            )
        if ended.status != 0:
            raise ended.error()

    def end(self, error: BaseException | None) -> list[str]:
        """An error's message may hold secrets, so only its type is published."""
        return (
            self._report("succeeded") if error is None else self._report("failed", f"--summary={type(error).__name__}")
        )

    def _report(self, *words: str) -> list[str]:
        return ["result", self.decision.request, *words, *as_agent(self.question.options)]


def _check_end(ended: Exit) -> None:
    """The function has run, so raising would only tempt its caller to run it again."""
    if ended.status != 0:
        warnings.warn(f"the result was not reported: {ended.error()}", RuntimeWarning, stacklevel=3)


def _is_plain(value: object) -> bool:
    """Whether it comes back from JSON as it was, with its types."""
    try:
        return repr(json.loads(json.dumps(value, allow_nan=False))) == repr(value)
    except (TypeError, ValueError):
        return False
