"""Asking, and waiting for the answer."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Unpack

from ._command import Running, run_async
from ._decision import Decision
from ._question import Options, Question


def ask(
    title: str,
    fields: Mapping[str, Any] | None = None,
    *,
    editable: Iterable[str] = (),
    attach: Mapping[str, str] | None = None,
    id: str | None = None,
    wait: bool = True,
    **options: Unpack[Options],
) -> Decision:
    """Asks, and waits for a decision or the timeout. Any failure raises `CountersignError`.

    `editable` names the fields that approvers may change, and `attach` gives long texts by name. With an `id`,
    asking the same again joins the request. `wait=False` needs an `id` and a `timeout`, and returns at once.
    """
    [decision] = ask_all([Question(title, fields or {}, options, editable, attach or {}, _flags(id, wait))])
    return decision


async def ask_async(
    title: str,
    fields: Mapping[str, Any] | None = None,
    *,
    editable: Iterable[str] = (),
    attach: Mapping[str, str] | None = None,
    id: str | None = None,
    wait: bool = True,
    **options: Unpack[Options],
) -> Decision:
    """The same as `ask`. Cancelling it withdraws a request that has no `id`."""
    return await answer_async(Question(title, fields or {}, options, editable, attach or {}, _flags(id, wait)))


def _flags(id: str | None, wait: bool) -> list[str]:
    return ([] if id is None else [f"--id={id}"]) + ([] if wait else ["--no-wait"])


def ask_all(questions: Sequence[Question]) -> list[Decision]:
    """They wait side by side."""
    with ThreadPoolExecutor(len(questions) or 1) as threads, ExitStack() as stack:
        running = [stack.enter_context(Running(stack.enter_context(each.arguments()))) for each in questions]
        return [Decision._read(ended) for ended in threads.map(Running.wait, running)]


async def answer_async(question: Question) -> Decision:
    with question.arguments() as arguments:
        return Decision._read(await run_async(arguments))


async def ask_all_async(questions: Sequence[Question]) -> list[Decision]:
    tasks = [asyncio.create_task(answer_async(each)) for each in questions]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
