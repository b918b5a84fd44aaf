"""Both frameworks, each with a scripted model."""

import asyncio

import pytest
from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

import countersign.langchain
import countersign.openai_agents

set_tracing_disabled(True)


class ScriptedChat(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def will_decide(admin, **by_order):
    def decide():
        for request in admin.waiting(len(by_order)):
            admin.decide(request, *by_order[request["fields"]["order"]])

    return admin.pool.submit(decide)


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_langchain_runs_what_is_approved_with_its_edits(admin, mode):
    paid = []

    def refund(order: str, amount: int) -> str:
        """Pays a refund."""
        paid.append((order, amount))
        return "Paid"

    calls = [{"name": "refund", "args": {"order": order, "amount": 1200}, "id": order} for order in "abc"]
    agent = create_agent(
        ScriptedChat(messages=iter([AIMessage("", tool_calls=calls), AIMessage("Done")])),
        [refund],
        middleware=[HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)],
        checkpointer=InMemorySaver(),
    )
    config = {"configurable": {"thread_id": "1"}}
    interrupts = agent.invoke({"messages": "Refund them"}, config)["__interrupt__"]
    will_decide(admin, a=["approve"], b=["approve", "--edit=amount=240"], c=["reject", "--reason=Already paid"])
    resume = countersign.langchain.answer(interrupts, timeout=60)
    assert asyncio.run(countersign.langchain.answer_async(interrupts)) == resume
    assert len(admin.listed("--all")) == 3

    result = agent.invoke(resume, config)
    assert sorted(paid) == [("a", 1200), ("b", 240)]
    assert any("Already paid" in message.text for message in result["messages"])


def test_openai_agents_run_what_is_approved(admin):
    paid = []

    @function_tool(needs_approval=True)
    def refund(order: str) -> str:
        paid.append(order)
        return "Paid"

    calls = [function_call("refund", {"order": order}, call_id=order) for order in "ab"]
    agent = Agent(name="Support", tools=[refund], model=ScriptedModel([calls, [assistant_message("Done")]]))

    async def main():
        result = await Runner.run(agent, "Refund them")
        assert paid == []
        will_decide(admin, a=["approve"], b=["reject", "--reason=Already paid"])
        return await Runner.run(agent, await countersign.openai_agents.answer_async(result))

    result = asyncio.run(main())
    assert (paid, result.final_output) == (["a"], "Done")
    assert "Already paid" in str(result.to_input_list())
