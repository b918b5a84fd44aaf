"""Answers the interrupts of LangChain's `HumanInTheLoopMiddleware`, in its batched and per-call modes.

while interrupts := result.get("__interrupt__"):
    result = agent.invoke(countersign.langchain.answer(interrupts), config)
"""

from collections.abc import Sequence
from typing import Any, Unpack

from langgraph.types import Command, Interrupt

from ._asking import ask_all, ask_all_async
from ._command import CountersignError
from ._decision import Decision
from ._question import Options, Question


def answer(interrupts: Sequence[Interrupt], **options: Unpack[Options]) -> Command[Any]:
    """Asks for each tool call, and gives the command that resumes the agent. Asking again joins the same requests."""
    return _resume(interrupts, ask_all(_questions(interrupts, options)))


async def answer_async(interrupts: Sequence[Interrupt], **options: Unpack[Options]) -> Command[Any]:
    """The same as `answer`."""
    return _resume(interrupts, await ask_all_async(_questions(interrupts, options)))


def _is_batch(interrupt: Interrupt) -> bool:
    return "action_requests" in interrupt.value


def _actions(interrupt: Interrupt) -> list[dict[str, Any]]:
    value = interrupt.value
    if not isinstance(value, dict) or not (_is_batch(interrupt) or value.get("type") == "tool_approval"):
        raise CountersignError("this interrupt does not ask to approve a tool call")
    return list(value["action_requests"]) if _is_batch(interrupt) else [value]


def _takes_edits(interrupt: Interrupt, place: int) -> bool:
    if _is_batch(interrupt):
        return "edit" in interrupt.value["review_configs"][place]["allowed_decisions"]
    schema = interrupt.response_schema
    return isinstance(schema, dict) and "EditedAction" in schema.get("$defs", {})


def _questions(interrupts: Sequence[Interrupt], options: Options) -> list[Question]:
    return [
        Question(
            title=action["name"],
            fields=action["args"],
            options={"category": action["name"], "reasoning": action.get("description", ""), **options},
            editable=action["args"] if _takes_edits(interrupt, place) else (),
            flags=[f"--id=langchain-{interrupt.id}-{place}"],
        )
        for interrupt in interrupts
        for place, action in enumerate(_actions(interrupt))
    ]


def _resume(interrupts: Sequence[Interrupt], decisions: list[Decision]) -> Command[Any]:
    in_turn = iter(decisions)
    answers: dict[str, Any] = {}
    for interrupt in interrupts:
        replies = [_reply(action, next(in_turn)) for action in _actions(interrupt)]
        answers[interrupt.id] = {"decisions": replies} if _is_batch(interrupt) else replies[0]
    return Command(resume=answers)


def _reply(action: dict[str, Any], decision: Decision) -> dict[str, Any]:
    if not decision:
        return {"type": "reject", "message": str(decision)}
    if decision.fields == action["args"]:
        return {"type": "approve"}
    return {"type": "edit", "edited_action": {"name": action["name"], "args": decision.fields}}
