import asyncio
import os
import subprocess
import sys
from decimal import Decimal
from urllib.request import urlopen

import pytest
from conftest import command, until

import countersign


def test_the_wheel_has_the_page_and_needs_no_framework(admin):
    assert b".js" in urlopen(os.environ["COUNTERSIGN_PAGE"]).read()
    check = "import sys, countersign; sys.exit('langgraph' in sys.modules or 'agents' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_decision_is_true_when_approved_and_has_the_approved_fields(admin, tmp_path):
    admin.will("approve", "--edit=amount=240")
    fields = {"amount": 1200, "note": "café"}
    decision = countersign.ask("--Refund?", fields, editable=["amount"], attach={"ticket.txt": "Broken\n"})
    assert decision
    assert decision.fields == {"amount": 240, "note": "café"}
    (tmp_path / "receipt").write_text(decision.receipt)
    assert "ticket.txt" in command("verify", tmp_path / "receipt", "--expect=approved")


def test_a_refusal_a_timeout_and_an_open_request_are_false(admin):
    admin.will("reject", "--reason=Too much")
    refused = countersign.ask("Refund?", {"amount": 1200})
    assert (bool(refused), refused.reason, refused.fields) == (False, "Too much", {})
    for decision, status in [
        (countersign.ask("Refund?", timeout=2), "timed_out"),
        (countersign.ask("Refund?", id="a", timeout="1h", wait=False), "waiting"),
    ]:
        assert (bool(decision), decision.status) == (False, status)


def test_a_failure_raises(admin):
    with pytest.raises(countersign.CountersignError, match="not JSON"):
        countersign.ask("Refund?", {"amount": Decimal(1)})
    admin.server.kill()
    with pytest.raises(countersign.CountersignError, match="no relay could be reached"):
        countersign.ask("Refund?", timeout=1)


def test_async_requests_wait_side_by_side_and_a_cancelled_one_is_withdrawn(admin):
    async def main():
        kept, dropped = (asyncio.create_task(countersign.ask_async(title)) for title in ("Kept", "Dropped"))
        await asyncio.to_thread(admin.waiting, 2)
        dropped.cancel()
        await asyncio.wait([dropped])
        assert admin.will("approve").result()["title"] == "Kept"
        return await kept

    assert asyncio.run(main())


def test_the_decorator_calls_with_the_approved_arguments_and_reports(admin):
    @countersign.gated("Refund?", hide=["token"], category="refund")
    def refund(amount, fee=Decimal("0.5"), *, token):
        return amount, fee, token

    asked = admin.will("approve", "--edit=amount=240")
    assert refund(1200, token="secret") == (240, Decimal("0.5"), "secret")
    assert asked.result()["fields"] == {"amount": 1200, "fee": "Decimal('0.5')"}
    assert admin.results() == ["succeeded"]


def test_the_decorator_raises_on_a_refusal_and_reports_a_failure_without_its_words(admin):
    ran = []

    @countersign.gated
    async def drop(table):
        ran.append(table)
        raise KeyError("secret")

    admin.will("reject", "--reason=Not that one")
    with pytest.raises(countersign.Refused, match="Not that one"):
        asyncio.run(drop("users"))
    asked = admin.will("approve")
    with pytest.raises(KeyError):
        asyncio.run(drop("cache"))
    assert ran == ["cache"]
    shown = until(lambda: command("show", asked.result()["id"]))
    assert "Failed: KeyError" in shown and "secret" not in shown
