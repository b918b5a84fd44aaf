"""An MCP server that remembers what it was asked to do."""

import json
import os

from mcp.server import MCPServer

server = MCPServer("Shop")
paid = []


@server.tool()
def refund(order: str, amount: int) -> str:
    if amount < 0:
        raise ValueError("a refund is never negative")
    paid.append([order, amount])
    return f"Paid {amount}"


@server.tool()
def read_state() -> str:
    return json.dumps({"paid": paid, "has_key": "COUNTERSIGN_KEY" in os.environ})


@server.resource("shop://terms")
def terms() -> str:
    return "Thirty days"


server.run()
