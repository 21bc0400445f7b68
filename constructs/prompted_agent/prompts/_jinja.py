"""Renders one `.j2` file. Imported only when there is one, since Jinja is slow to load."""

import re
from collections.abc import Callable, Collection, Mapping, MutableMapping
from traceback import walk_tb
from typing import Any

from jinja2 import BaseLoader, Environment, Template, TemplateNotFound, Undefined, nodes
from jinja2.exceptions import SecurityError, TemplateSyntaxError, UndefinedError

from prompted_agent._spelling import nearest
from prompted_agent.files import TextFile
from prompted_agent.findings import Finding, Location, PromptError
from prompted_agent.prompts import _jinja_rules as rules
from prompted_agent.prompts._budget import LimitError
from prompted_agent.prompts._listing import is_jinja, split_name
from prompted_agent.prompts._piece import VALUE_BACKSLASH, VALUE_BREAK, VALUE_QUOTE, Piece
from prompted_agent.prompts._sandbox import Rendered, Sandbox, StandIn, Token, TokenError, guarded, unmark

# Inserted text is marked first and escaped last, so that text inserted twice is escaped once.
_MARK_JSON = str.maketrans({'"': VALUE_QUOTE, "\\": VALUE_BACKSLASH})
_ESCAPE = str.maketrans({VALUE_QUOTE: '\\"', VALUE_BACKSLASH: "\\\\"})
_SELF = "<file>"

Include = Callable[[str], TextFile | None]


def render(
    source: TextFile, given: Mapping[str, Any], absent: Collection[str], include: Include, *, as_json: bool
) -> Piece:
    """`absent` are declared variables without a value, which are shown by their names."""
    loader = _Loader(source, include, as_json)
    sandbox = Sandbox(loader=loader, finalize=_printer(as_json), trim_blocks=True, lstrip_blocks=True)
    values = {name: guarded(name, value) for name, value in given.items()}
    values.update({name: StandIn(name) for name in absent})
    undefined: list[Finding] = []
    while True:
        try:
            text = sandbox.render(_SELF, values)
            break
        except PromptError as error:
            raise PromptError([*undefined, *error.findings]) from None
        except (Exception, LimitError) as error:  # a template can raise anything that Python can
            finding, name = _explain(error, loader.sources, list(given)), _name_undefined(error)
        if name is None or name in values or len(undefined) == 100:
            raise PromptError([*undefined, finding])
        # With a stand-in for it, the next pass finds the next one.
        undefined.append(finding)
        values[name] = StandIn(name)
    if undefined:
        raise PromptError(undefined)
    partial = not loader.mentioned.isdisjoint(absent)
    text = text.translate(_ESCAPE).rstrip("\n" + VALUE_BREAK)
    return Piece(text, tuple(loader.sources.values()), partial, frozenset(loader.mentioned))


def _printer(as_json: bool) -> Callable[[Any], str]:
    def printed(value: Any) -> str:
        if isinstance(value, Token):
            value = value._marker or value._refuse()
        elif value is None or (callable(value) and not isinstance(value, Undefined | StandIn)):
            raise TypeError("it prints None or a function, not text")
        text = str(value if isinstance(value, str) else unmark(value))
        if re.search(r" at 0x[0-9a-fA-F]+>", text) and not isinstance(value, str):
            raise TypeError(f"it prints a {type(value).__name__} object, not text")
        # Markup is what `tojson` returns.
        if as_json and not isinstance(value, Rendered) and not hasattr(value, "__html__"):
            text = text.translate(_MARK_JSON)
        return text if isinstance(value, Rendered) else re.sub(r"\r\n?|\n", VALUE_BREAK, text)

    return printed


class _Loader(BaseLoader):
    def __init__(self, source: TextFile, include: Include, as_json: bool) -> None:
        self.sources = {source.file: source}
        self.mentioned: set[str] = set()
        self._main = source
        self._include = include
        self._as_json = as_json

    def load(
        self, environment: Environment, name: str, globals: MutableMapping[str, Any] | None = None
    ) -> Template:
        assert isinstance(environment, Sandbox)
        # The number of tags bounds this work, and it is done once for each file.
        with environment.budget.paused():
            return self._compile(environment, name, globals or {})

    def _compile(self, environment: Sandbox, name: str, globals: MutableMapping[str, Any]) -> Template:
        source = self._main if name == _SELF else self._find(name)
        self.sources[source.file] = source
        if is_jinja(source.file):
            if source.text.count("{{") + source.text.count("{%") > rules.MAX_TAGS:
                raise LimitError(f"takes more than {rules.MAX_TAGS:,} tags in one file")
            # Spaces after a line of tags cannot be seen, but would keep its line break.
            text = re.sub(r"(?m)^([ \t]*+\{%.*%\})[ \t]++$", r"\1", source.text)
            tree = environment.parse(text, name, source.file)
            _keep_lines_of_includes(tree, text)
        else:
            tree = nodes.Template([nodes.Output([nodes.TemplateData(source.text)])]).set_lineno(1)  # type: ignore[assignment]
        self.mentioned.update(node.name for node in tree.find_all(nodes.Name))
        if name != _SELF:
            self._fit_for_inclusion(tree, source)
        code = environment.compile(environment.bounded_tree(tree), name, source.file)
        return environment.template_class.from_code(environment, code, globals)

    def _fit_for_inclusion(self, tree: nodes.Template, source: TextFile) -> None:
        if self._as_json and split_name(source.file)[1] != ".json":
            for data in tree.find_all(nodes.TemplateData):
                data.data = data.data.translate(_MARK_JSON)

    def _find(self, name: str) -> TextFile:
        if name.startswith("/") or ":" in name or name.split("/")[0] == "..":
            raise SecurityError(f"{name} is outside the layers")
        source = self._include(name)
        if source is None:
            raise TemplateNotFound(name)
        return source


def _keep_lines_of_includes(tree: nodes.Node, text: str) -> None:
    """Give back the line break that `trim_blocks` takes from an include at the end of a line."""
    lines = text.split("\n")
    for parent in [tree, *tree.find_all(nodes.Stmt)]:
        for body in (getattr(parent, name, []) for name in ("body", "else_")):
            for index, node in reversed(list(enumerate(body))):
                if isinstance(node, nodes.Include) and re.search(
                    r"include(?:(?!%\}).)*[^-+]%\}$", lines[node.lineno - 1]
                ):
                    body.insert(index + 1, nodes.Output([nodes.TemplateData("\n")]).set_lineno(node.lineno))


def _name_undefined(error: BaseException) -> str | None:
    found = re.fullmatch(r"'(\w+)' is undefined", str(error))
    return found[1] if found and isinstance(error, UndefinedError) else None


def _explain(error: BaseException, sources: dict[str, TextFile], names: list[str]) -> Finding:
    where = Location(next(iter(sources)), 1)
    for frame, line in walk_tb(error.__traceback__):
        if frame.f_code.co_filename in sources:
            where = Location(frame.f_code.co_filename, line)
    if isinstance(error, TemplateSyntaxError):
        fix = "Correct it. For literal braces, use {% raw %}...{% endraw %}, or drop .j2 from the name."
        where = Location(error.filename or where.file, error.lineno)
        return rules.JINJA.at(where, f"This is not valid Jinja: {error.message}", fix)
    if isinstance(error, UndefinedError):
        meant = nearest(_name_undefined(error) or "", names)
        fix = "Set it under [variables], or list it in input_variables if code supplies it."
        return rules.UNDEFINED.at(where, f"{error}.", f"Did you mean {meant}?" if meant else fix)
    if isinstance(error, TokenError):
        message = f"A filter, condition or operator acts on {error}, whose value is a CDK token."
        fix = "Print it alone, as {{ name }}, and compute with Fn in code. Join a list token with Fn.join."
        return rules.TOKEN_COMPUTED.at(where, message, fix)
    if isinstance(error, LimitError | RecursionError | MemoryError | OverflowError):
        cause = str(error) if isinstance(error, LimitError) else "never ends, or grows without bound"
        fix = "Look for a loop, a repeat or an include that goes further than intended."
        return rules.RENDER_LIMIT.at(where, f"Rendering {cause}.", fix)
    if isinstance(error, TemplateNotFound):
        fix = "Give a path from the top of a layer's folder, such as _shared/tone.md."
        return rules.JINJA.at(where, f"No layer has the included file {error.name}.", fix)
    if isinstance(error, SecurityError):
        fix = "Use only variables, and files inside the layers. `extends` in agent.toml adds a layer."
        return rules.JINJA.at(where, f"The sandbox refuses this: {str(error).rstrip('.')}.", fix)
    return rules.JINJA.at(where, f"This line fails: {error}.", "Correct the expression or its value.")
