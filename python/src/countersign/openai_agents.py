"""Answers the OpenAI Agents SDK's approvals, for tools that have `needs_approval=True`.

while result.interruptions:
    result = await Runner.run(agent, await countersign.openai_agents.answer_async(result))
"""

import json
from typing import Any, Unpack

from agents import RunResult, RunResultStreaming, RunState, ToolApprovalItem

from ._asking import ask_all, ask_all_async
from ._decision import Decision
from ._question import Options, Question

_Result = RunResult | RunResultStreaming


def answer(result: _Result, **options: Unpack[Options]) -> RunState[Any]:
    """Asks for each tool call, and gives the state that resumes the run. The SDK takes no edited arguments."""
    return _resume(result, ask_all([_question(item, options) for item in result.interruptions]))


async def answer_async(result: _Result, **options: Unpack[Options]) -> RunState[Any]:
    """The same as `answer`."""
    return _resume(result, await ask_all_async([_question(item, options) for item in result.interruptions]))


def _question(item: ToolApprovalItem, options: Options) -> Question:
    """It has no id: some models use a call's id again, and one approval must not cover both calls."""
    name = item.qualified_name or "A tool call"
    return Question(
        name, _fields(item), {"category": name, "reasoning": f"{item.agent.name} calls this tool.", **options}
    )


def _fields(item: ToolApprovalItem) -> dict[str, Any]:
    """A call that has no JSON arguments, such as a shell call, is shown whole."""
    try:
        arguments = json.loads(item.arguments or "")
    except ValueError:
        arguments = None
    if isinstance(arguments, dict):
        return arguments
    return (
        item.raw_item if isinstance(item.raw_item, dict) else item.raw_item.model_dump(mode="json", exclude_none=True)
    )


def _resume(result: _Result, decisions: list[Decision]) -> RunState[Any]:
    state = result.to_state()
    for item, decision in zip(result.interruptions, decisions, strict=True):
        if decision:
            state.approve(item)
        else:
            state.reject(item, rejection_message=str(decision))
    return state
