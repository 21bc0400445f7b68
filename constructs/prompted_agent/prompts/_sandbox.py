"""A Jinja sandbox that is bounded in work and output, and in which tokens can only be printed."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import accumulate
from typing import Any, NoReturn, cast

from jinja2 import StrictUndefined, nodes
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from prompted_agent._tokens import is_list_token, is_token
from prompted_agent.prompts._budget import LimitError, TimeBudget
from prompted_agent.prompts._jinja_rules import MAX_RENDERED, MAX_SECONDS
from prompted_agent.prompts._piece import VALUE_BACKSLASH, VALUE_BREAK, VALUE_QUOTE

# Calls whose result can be as long as the product of two of their arguments' sizes.
_MULTIPLYING = {"replace", "join", "indent", "wordwrap", "expandtabs", "translate", "tojson"}
# Calls that take a width or a count.
_PADDING = {"center", "ljust", "rjust", "zfill", "batch", "slice", "round", "to_bytes", *_MULTIPLYING}
_FORMATTING = {"%", "format", "format_map"}
# Filters that would spell a mark out.
_ESCAPING = {"tojson", "urlencode", "pprint", "string"}
_UNMARK = str.maketrans({VALUE_BREAK: "\n", VALUE_QUOTE: '"', VALUE_BACKSLASH: "\\"})
_MARK = re.compile(f"[{VALUE_BREAK}{VALUE_QUOTE}{VALUE_BACKSLASH}]")
_TOO_LARGE = f"makes more than {MAX_RENDERED:,} characters"


class TokenError(Exception):
    pass


class Rendered(str):
    """A macro's output, whose values have been escaped already."""


class _Block(str):
    """What a `{% filter %}` block holds. It is printed as it is, so its values keep their marks."""


class _SortedSet(frozenset[Any]):
    """A set's own order differs between runs."""

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=str))

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


def unmark(value: Any) -> Any:
    """Captured output as the text that it stands for, so that computing with it sees no marks."""
    if isinstance(value, str):
        return value.translate(_UNMARK) if not value.isascii() and _MARK.search(value) else value
    if type(value) in (list, tuple):
        return type(value)(map(unmark, value))
    return {key: unmark(item) for key, item in value.items()} if type(value) is dict else value


def _mark_again(result: str, block: str, name: str) -> str:
    """A filter's result, with the marks that the block had before it. They are matched by their order."""
    for mark, plain in ((VALUE_BREAK, "\n"), (VALUE_QUOTE, '"'), (VALUE_BACKSLASH, "\\")):
        before = [each for each in block if each in (mark, plain)]
        first, *rest = result.split(plain)
        if mark not in before or not rest:
            continue
        if len(before) != len(rest):
            if mark != VALUE_BREAK:
                raise ValueError(f"after {name}, a value's quotes cannot be told from those of the JSON")
            # Lines were added or removed. The file's own breaks are where they were among the words.
            own = set(_place_breaks(block))
            before = [plain if place in own else mark for place in _place_breaks(result)]
        result = first + "".join(each + part for each, part in zip(before, rest, strict=True))
    return result


def _place_breaks(text: str) -> list[int]:
    """For each line break that is not a value's, how many visible characters come before it."""
    return list(accumulate(len("".join(unmark(line).split())) for line in text.split("\n")[:-1]))


class Token:
    """A CDK token. Printing it is the only thing that means the same before and after deployment."""

    def __init__(self, name: str, marker: str) -> None:
        self._name, self._marker = name, marker

    def _refuse(self, *_: object) -> NoReturn:
        raise TokenError(self._name)

    __str__ = __repr__ = __format__ = __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __neg__ = __pos__ = _refuse


class StandIn:
    """A declared variable whose value only code knows. Whatever is done with it succeeds."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _same(self, *_: object, **__: object) -> StandIn:
        return self

    def __iter__(self) -> Iterator[StandIn]:
        return iter(())

    def __str__(self) -> str:
        return f"‹{self._name}›"

    __call__ = __getitem__ = __contains__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __pos__ = _same


def guarded(name: str, value: Any) -> Any:
    """The value with each CDK token in it wrapped."""
    if isinstance(value, Mapping):
        return {key: guarded(name, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        if is_list_token(value):
            return Token(name, "")  # a list token, which cannot even be printed
        return [guarded(name, item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)  # a set's order differs between runs
    return Token(name, value if isinstance(value, str) else "") if is_token(value) else value


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "%", "**"})

    def __init__(self, finalize: Callable[[Any], str], **options: Any) -> None:
        def print_value(value: Any) -> str:
            return cast(str, self._bounded(finalize(value)))

        super().__init__(
            undefined=StrictUndefined, optimized=False, cache_size=-1, finalize=print_value, **options
        )
        self.budget = TimeBudget(MAX_SECONDS)
        self._made = 0
        # The same folder must always give the same template.
        del self.filters["random"], self.globals["lipsum"]
        for name, function in list(self.filters.items()):
            if name not in ("default", "d"):
                self.filters[name] = self._watched(name, function)
        for name, function in list(self.tests.items()):
            if name not in ("defined", "undefined"):
                self.tests[name] = self._watched(name, function)
        self.filters.update(_bounded=self._bounded, _unmarked=unmark, _block=_Block)

    def render(self, name: str, values: Mapping[str, Any]) -> str:
        self._made = 0
        try:
            return self.budget.run(lambda: self.concat(self.get_template(name).generate(values)))
        except LimitError:
            self.handle_exception()  # gives it the template's lines, as Jinja does for any `Exception`

    def join_path(self, template: str, parent: str) -> str:
        return posixpath.normpath(template.replace("\\", "/"))

    def bounded_tree(self, tree: nodes.Template) -> nodes.Template:
        """The syntax tree with each join, list and table measured, and each captured block told apart."""
        _Rewriter().visit(tree)
        tree.set_environment(self)
        return tree

    def concat(self, texts: Iterable[str]) -> str:
        kept, size = [], 0
        for text in texts:
            kept.append(text)
            size += len(text)
            if size > MAX_RENDERED and isinstance(texts, Generator):
                texts.throw(LimitError(_TOO_LARGE))  # from inside, so that the error has the template's line
            _within(size)
        return "".join(kept)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return _opaque(obj) or super().getattr(unmark(obj) if isinstance(obj, str) else obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(function, Macro):
            return Rendered(self._bounded(super().call(context, function, *args, **kwargs)))
        given = [getattr(function, "__self__", None), *args, *kwargs.values()]
        if hasattr(function, "__wrapped__"):  # the sandbox's own `str.format`
            given[0] = getattr(function.__wrapped__, "__self__", None)
        return _opaque(*given) or self._computed(
            getattr(function, "__name__", ""),
            given,
            lambda: super(Sandbox, self).call(context, function, *args, **kwargs),
        )

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if stand_in := _opaque(left, right):
            return stand_in
        if operator == "*" and (isinstance(left, Sized) or isinstance(right, Sized)):
            _within(_size(left) * _size(right))
        elif operator in ("*", "**") and isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
            _within(bits * 100)
        return self._computed(operator, [left, right], lambda: self.binop_table[operator](left, right))

    def _watched(self, name: str, function: Any) -> Callable[..., Any]:
        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            def apply(arguments: Sequence[Any]) -> Any:
                given = [*arguments, *kwargs.values()]
                return _opaque(*given) or self._computed(name, given, lambda: function(*arguments, **kwargs))

            result = apply(
                [unmark(each) if name in _ESCAPING or isinstance(each, str) else each for each in args]
            )
            block = next((each for each in args if isinstance(each, _Block)), None)
            if block is None or name in _ESCAPING:
                return result
            # With its marks a value is no longer the same text, so this may not be what Jinja gives.
            marked = apply(args) if _MARK.search(block) else result
            if not isinstance(result, str):
                return marked
            return _Block(marked if unmark(marked) == result else _mark_again(result, block, name))

        return watched

    def _computed(self, name: str, given: list[Any], compute: Callable[[], Any]) -> Any:
        """Refuse, before it is made, a result that would be too large."""
        if name in _PADDING:
            sizes = sorted(map(_size, given))
            _within(sizes[-1])
            if name in _MULTIPLYING and len(sizes) > 1:
                _within(sizes[-1] * sizes[-2] // 100)
        if (
            name in _FORMATTING
            and re.search(r"\d{7}", repr(given))
            and re.search(
                r"[%:][^\s%{}]{0,4}(\d{7}|[*{])", " ".join(text for text in given if isinstance(text, str))
            )
        ):
            _within(MAX_RENDERED + 1)
        return self._bounded(compute())

    def _bounded(self, value: Any) -> Any:
        if isinstance(value, str | list | tuple | dict):
            size = _total_size(value)
            _within(size)
            # Many results that each fit would still fill the memory.
            self._made += size
            _within(self._made // 20)
        return _SortedSet(value) if isinstance(value, set | frozenset) else value


class _Rewriter(NodeTransformer):
    def visit_AssignBlock(self, node: nodes.AssignBlock) -> nodes.Node:
        node.filter = _start_with("_unmarked", node.filter, node.lineno)
        return self.generic_visit(node)

    def visit_FilterBlock(self, node: nodes.FilterBlock) -> nodes.Node:
        node.filter = _start_with("_block", node.filter, node.lineno)
        return self.generic_visit(node)

    def visit_Concat(self, node: nodes.Expr) -> nodes.Node:
        self.generic_visit(node)
        if getattr(node, "ctx", "load") != "load":
            return node
        return nodes.Filter(node, "_bounded", [], [], None, None, lineno=node.lineno)

    visit_List = visit_Tuple = visit_Dict = visit_Concat


def _start_with(name: str, chain: Any, line: int) -> Any:
    """A block's chain of filters, with one more that the block's text goes through first."""
    if chain is None:
        return nodes.Filter(None, name, [], [], None, None, lineno=line)
    chain.node = _start_with(name, chain.node, line)
    return chain


def _opaque(*values: Any) -> StandIn | None:
    """The stand-in among the values, if there is one. A token among them is refused."""
    for value in values:
        if isinstance(value, Token):
            value._refuse()
        if isinstance(value, str) and is_token(value):
            raise TokenError("this text")
    return next((value for value in values if isinstance(value, StandIn)), None)


def _size(value: Any) -> int:
    return (
        abs(value) if isinstance(value, int) else len(value) if isinstance(value, str | list | tuple) else 1
    )


def _total_size(value: Any) -> int:
    size, waiting = 0, [value]
    while waiting and size <= MAX_RENDERED:
        item = waiting.pop()
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, list | tuple | dict):
            size += 10 * len(item)  # an item costs more to walk than a character
            waiting.extend(item.values() if isinstance(item, dict) else item)
    return size


def _within(size: int) -> None:
    if size > MAX_RENDERED:
        raise LimitError(_TOO_LARGE)
