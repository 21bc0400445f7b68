"""What would be lost or changed without a word: safety guidance, and text that gets expanded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from prompted_agent import _evidence
from prompted_agent._tokens import EXPANDED, TOKEN_MARKER
from prompted_agent.files import strings_in, walk_values
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import Folder, Piece
from prompted_agent.tools import ApiSchema

SAFETY_DROPPED = Rule(
    "safety-dropped",
    "warning",
    "The service's own prompt tells the model not to disclose its tools and instructions. "
    "An override without that, and without a guardrail, leaves them open.",
    _evidence.TEMPLATES,
)
TEXT_EXPANDED = Rule(
    "text-expanded",
    "error",
    "CloudFormation replaces `{{resolve:...}}` with a stored value, perhaps a secret, "
    "and the CDK replaces `${Token[...]}`. Neither can be escaped.",
    _evidence.CLOUDFORMATION,
)


def check_safety_part(parts: Mapping[str, Piece]) -> Iterator[Finding]:
    if (safety := parts.get("safety")) and not safety.text.strip():
        message = "The safety part is empty, so nothing keeps the model from disclosing its instructions."
        fix = 'Write it, remove the file to inherit it, add a guardrail, or set ignore = ["safety-dropped"].'
        yield SAFETY_DROPPED.at(safety.start, message, fix)


def find_expansions(
    folder: Folder, pieces: Sequence[Piece], built: Sequence[tuple[object, Location]]
) -> Iterator[Finding]:
    from_files = {source.file for source in folder.settings_files}
    real_tokens: set[str] = set()
    blamed: set[str] = set()
    for key, (value, where) in folder.settings.items():
        texts = list(strings_in(value))
        if where.file not in from_files:
            real_tokens.update(marker for text in texts for marker in TOKEN_MARKER.findall(text))
        for found in _expanded(texts, real_tokens if where.file not in from_files else set()):
            blamed.add(found)
            yield _finding(f"{key[-1]} holds", found, where)
    for piece in pieces:
        written = [(source, found) for source in piece.sources for found in EXPANDED.finditer(source.text)]
        for source, match in written[:20]:
            blamed.add(match[0])
            yield _finding("The text holds", match[0], source.at(match.start()))
    # Jinja or JSON's escapes can spell one that no file shows.
    for content, where in (*((piece.text, piece.start) for piece in folder.prose), *built):
        for found in _expanded(strings_in(content), real_tokens | blamed):
            yield _finding("The text holds", found, where)


def check_text(what: str, value: object, where: Location, *, from_file: bool = False) -> Iterator[Finding]:
    """For other text that goes into the template. In text from code, a token is a real one."""
    for found in _expanded(strings_in(value), set()):
        if from_file or not TOKEN_MARKER.fullmatch(found):
            yield _finding(f"{what} holds", found, where)


def check_schema_text(api: ApiSchema) -> Iterator[Finding]:
    for path, value in walk_values(api.document, ()):
        if isinstance(value, str) and EXPANDED.search(value):
            yield from check_text("The schema", value, api.locate(path), from_file=api.stem is not None)


def _expanded(texts: Iterable[str], allowed: set[str]) -> list[str]:
    return sorted({found for text in texts for found in EXPANDED.findall(text)} - allowed)


def _finding(subject: str, found: str, where: Location) -> Finding:
    if TOKEN_MARKER.fullmatch(found):
        fix = "Remove it. To insert the value, pass the token in variables= and use it in a .j2 file."
        return TEXT_EXPANDED.at(where, f"{subject} {found}, a pasted CDK token.", fix)
    fix = "To keep it as text, write {{ resolve: with a space. To insert a value, pass a token in variables=."
    return TEXT_EXPANDED.at(where, f"{subject} {found}...}}}}, which CloudFormation would replace.", fix)
