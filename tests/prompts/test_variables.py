import sys

import pytest

from helpers import INSTRUCTION, agent_files, brief, findings_of, spec_of, system_of, template

TOKEN = "${Token[TOKEN.12]}"


@pytest.fixture
def jinja(folder):
    return lambda text, settings="", **more: folder(
        agent_files({"instruction.md.j2": f"{INSTRUCTION}\n{text}", **more}, settings)
    )


def test_values_stay_text_and_code_wins(jinja):
    path = jinja("{{ a }} {{ b }}", '[variables]\na = "toml"\nb = "toml"')
    value = 'say "{{ a }}" \\n\n{% raw %}'
    assert spec_of(path, variables={"b": value}).prompts.instruction.endswith(f"toml {value}")
    assert findings_of(path, variables={"b": value}) == []


def test_a_literal_file_means_nothing_by_braces(folder):
    text = INSTRUCTION + ' {% if %} {"a": {"b": 1}} {# x'
    assert spec_of(folder(agent_files({"instruction.md": text}))).prompts.instruction == text


def test_includes_keep_their_lines_and_literal_ones_stay_literal(jinja):
    path = jinja(
        "{% include '_a.md' %}\n{% include 'more/b.md.j2' %}\nEnd",
        **{"_a.md": "{% x %}\n", "more/b.md.j2": "{{ 1 + 1 }}"},
    )
    assert spec_of(path).prompts.instruction == f"{INSTRUCTION}\n{{% x %}}\n2\nEnd"


def test_spaces_after_a_tag_change_nothing(jinja):
    assert spec_of(jinja("{% if true %}  \nYes\n{% endif %}\t\nEnd")).prompts.instruction.endswith(
        ".\nYes\nEnd"
    )


def test_text_that_ends_like_a_tag_keeps_its_spaces(jinja):
    assert spec_of(jinja("a %} \nb")).prompts.instruction.endswith("a %} \nb")


def test_an_included_file_may_have_any_name(jinja):
    assert findings_of(jinja("{% include 'safety.md' %}", **{"safety.md": "Keep secrets."})) == []


def test_whatever_is_inserted_into_json_is_escaped_once(folder):
    start = "{% macro m(x) %}<{{ x }}>{% endmacro %}{% set s %}({{ v }}){% endset %}"
    text = start + template("{{ m(v) }}{{ s }}{% include '_q.md' %} {{ v | upper }}")
    path = folder(agent_files({"ORCHESTRATION.json.j2": text, "_q.md": 'a "b" \\c'}))
    assert system_of(spec_of(path, variables={"v": 'x"\\'})) == '<x"\\>(x"\\)a "b" \\c X"\\'


def test_tojson_gives_json(folder):
    text = template("@").replace('"@"', "{{ v | tojson }}")
    assert (
        system_of(spec_of(folder(agent_files({"ORCHESTRATION.json.j2": text})), variables={"v": '"<a>\n'}))
        == '"<a>\n'
    )


def test_declared_variables_are_needed_except_by_check(jinja):
    text = "{{ who.name | upper }}{% if who.age > 3 and 'x' in who %}{{ who.age + 1 }}{% endif %}"
    text += "{% for x in who %}{% endfor %}"
    path = jinja(text, 'input_variables = ["who"]')
    assert brief(findings_of(path)) == ["error variable-missing agent.toml:2"]
    assert findings_of(path, stand_ins=True) == []


def test_check_can_judge_json_around_a_value_that_it_lacks(folder):
    text = template().replace("{\n", '{"n": {{ n }},\n', 1)
    assert (
        findings_of(
            folder(agent_files({"ORCHESTRATION.json.j2": text}, 'input_variables = ["n"]')), stand_ins=True
        )
        == []
    )


def test_undefined_unused_and_placeholder_values(jinja):
    [undefined] = findings_of(jinja("\n{{ compny }}", '[variables]\ncompany = "x"'))
    assert (brief([undefined]), undefined.fix) == (
        ["error variable-undefined instruction.md.j2:3"],
        "Did you mean company?",
    )
    assert brief(findings_of(jinja("", '[variables]\ncompany = "x"'))) == [
        "warning variable-unused agent.toml:3"
    ]
    assert "error variable-value agent.toml:3" in brief(
        findings_of(jinja("{{ a }}", '[variables]\na = "$question$"'))
    )


@pytest.mark.parametrize(
    "text",
    [
        "{{ t | upper }}",
        "{{ t | tojson }}",
        "{% if t %}{% endif %}",
        "{% if t == 'x' %}{% endif %}",
        "{% if 'x' in t %}{% endif %}",
        "{% if t is string %}{% endif %}",
        "{{ t[:3] }}",
        "{{ t.upper() }}",
        "{{ [t] | join }}",
        "{% filter upper %}{{ t }}{% endfilter %}",
        "{% set s %}{{ t }}{% endset %}{{ s | lower }}",
    ],
)
def test_computing_with_a_token_is_an_error(jinja, text):
    assert brief(findings_of(jinja(text), variables={"t": TOKEN})) == [
        "error token-computed instruction.md.j2:2"
    ]


def test_a_token_can_be_printed_from_anywhere(jinja):
    path = jinja("{% if t is defined %}{{ t }}{% endif %} {% for x in l %}{{ x.k }}{% endfor %}")
    variables = {"t": TOKEN, "l": [{"k": TOKEN}]}
    assert spec_of(path, variables=variables).prompts.instruction.endswith(f"{TOKEN} {TOKEN}")
    assert findings_of(path, variables=variables) == []


@pytest.mark.parametrize(
    "text",
    [
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% for a in range(99999) %}" + "x" * 100 + "{% endfor %}",
        "{% set s %}{% for a in range(99999) %}" + "x" * 100 + "{% endfor %}{% endset %}",
        "{{ range(10**9) | list }}",
        "{{ 'x' * 10**10 }}",
        "{{ 9 ** 999999999 }}",
        "{{ 'x' | center(10**10) }}",
        "{{ 'x'.ljust(10**10) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:9999999999}'.format(1) }}",
        "{{ ('x' * 900000) | replace('x', 'y' * 900000) }}",
        "{% set a = 'x' %}" + "{% set a = a ~ a %}" * 60,
        "{% set a = [1] %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
        "{% include 'instruction.md.j2' %}",
        "{% set s %}{% for a in range(99999) %}{{ 'x\\n' * 400000 }}{% endfor %}{% endset %}",
        "{{ ('x' * 999999) | wordwrap(1, wrapstring='') | wordwrap(1, wrapstring='') }}",
        "{% set l = range(99999) | list %}{% for a in l %}{% if -1 in l %}{% endif %}{% endfor %}",
        "{% set l = range(999) %}{% for a in l %}{% for b in l %}{{ l | map('int') | first }}"
        "{% endfor %}{% endfor %}",
    ],
    ids=lambda text: text[:40],
)
def test_rendering_is_bounded(jinja, text):
    assert brief(findings_of(jinja(text))) == ["error render-limit instruction.md.j2:2"]


@pytest.mark.parametrize(
    "text",
    [
        "{% include '../outside.md' %}",
        "{% include '/outside.md' %}",
        "{% include 'missing.md' %}",
        "{{ ''.__class__.__mro__ }}",
        "{% if %}",
        "{{ 1 / 0 }}",
        "{{ none }}",
        "{{ 'a'.upper }}",
        "{{ [1, 2] | random }}",
    ],
)
def test_what_the_sandbox_refuses_is_named_with_its_line(jinja, tmp_path, text):
    (tmp_path / "outside.md").write_text("outside")
    assert brief(findings_of(jinja(text))) == ["error jinja instruction.md.j2:2"]


def test_nested_imports_are_bounded(jinja):
    files = {f"_{n}.j2": f"{{% import '_{n + 1}.j2' as a with context %}}" * 2 for n in range(40)}
    [finding] = findings_of(jinja("{% import '_0.j2' as a %}", **files, **{"_40.j2": ""}))
    assert (finding.rule, finding.line) == ("render-limit", 1)


def test_a_long_loop_and_many_tags_are_within_the_bound(jinja):
    text = "{% for n in range(5000) %}{{ n % 2 }}{% endfor %}" + "{{ 'a' | upper }}" * 1990
    assert spec_of(jinja(text)).prompts.instruction.endswith("01" * 2500 + "A" * 1990)


@pytest.mark.parametrize(
    "text",
    [
        "{{ 1 }}",
        "{{ 1 / 0 }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    ],
    ids=["renders", "fails", "runs out of time"],
)
def test_rendering_leaves_a_debuggers_or_coverages_tracer_undisturbed(jinja, text):
    """Coverage keeps a stack of the calls that it has seen, so each has to end where it began."""
    stack, strays = [], []

    def tracer(frame, event, argument):
        if event == "call":
            stack.append(frame)
        elif event == "return" and not (stack and stack.pop() is frame):
            strays.append(frame.f_code.co_name)
        return tracer

    path, earlier = jinja(text), sys.gettrace()
    sys.settrace(tracer)
    try:
        findings_of(path)
        kept = sys.gettrace()
    finally:
        sys.settrace(earlier)
    assert (kept, stack, strays) == (tracer, [], [])
