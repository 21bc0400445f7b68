def find_boat(port: str) -> str:
    """Find the last boat.

    Args:
        port: Where from.
    """
    raise ConnectionError(f"The timetable of {port} is down.")
