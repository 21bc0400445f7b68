"""Each undocumented part of botocore: that it holds, and that its loss is named."""

import re
import runpy
from pathlib import Path

import pytest

from helpers import ROOT
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.backends import _botocore
from runtime_support import event


def test_frames_are_cut_from_a_stream_and_a_damaged_one_is_a_known_error():
    (buffer := _botocore.EventStreamBuffer()).add_data(frame := event("chunk", bytes=""))
    [read] = buffer
    assert (read.prelude.total_length, read.headers[":event-type"]) == (len(frame), "chunk")
    buffer.add_data(frame[:-1] + b"?")
    with pytest.raises(_botocore.PARSER_ERRORS):
        list(buffer)


def test_a_refusal_is_parsed():
    reply = {"status_code": 429, "headers": {"x-amzn-errortype": "Busy"}, "body": b'{"message": "Wait"}'}
    assert _botocore.create_parser("rest-json").parse(reply, None)["Error"] == {
        "Code": "Busy",
        "Message": "Wait",
    }


def test_certificates_and_proxies_are_found(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    assert "BEGIN CERTIFICATE" in Path(_botocore.get_cert_path(True)).read_text("utf-8")
    assert _botocore.get_environ_proxies("https://example.com")["https"] == "http://127.0.0.1:9"


def test_a_part_that_is_gone_is_named(monkeypatch):
    monkeypatch.delattr("botocore.eventstream.EventStreamBuffer")
    with pytest.raises(ConfigurationError, match=r"no eventstream\.EventStreamBuffer\. Upgrade"):
        runpy.run_path(_botocore.__file__)


def test_no_other_module_touches_them():
    inner = re.compile(r"botocore\.(eventstream|parsers|httpsession|utils)")
    assert [
        each.name for each in (ROOT / "constructs").rglob("*.py") if inner.search(each.read_text("utf-8"))
    ] == []
