from local.conftest import local, loop  # noqa: F401
