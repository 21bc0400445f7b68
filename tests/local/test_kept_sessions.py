"""Which session makes room for a new one."""

from prompted_agent.local.sessions import Sessions


def test_the_session_that_was_used_longest_ago_is_dropped():
    sessions = Sessions(list)
    for id in ("in use", "idle"):
        sessions.open(id).append("a turn")
    for number in range(999):
        sessions.open("in use")
        sessions.open(str(number))
    assert (sessions.open("in use"), sessions.open("idle")) == (["a turn"], [])
