"""The support agent's tool. The stack imports it for its schema, and Lambda runs it."""

from prompted_agent.runtime import tool_handler

SAMPLE_ORDERS = {"A-1001": "shipped", "A-1002": "being packed"}


def order_status(order_id: str) -> str:
    """Look up where an order is.

    Args:
        order_id: The number on the order's confirmation, such as A-1001.
    """
    return SAMPLE_ORDERS.get(order_id, "There is no order with that number.")


handler = tool_handler(order_status)
