def find_boat(port: str) -> str:
    """Find the last boat.

    Args:
        port: Where from.
    """
    return f"22:10 from {port}"
