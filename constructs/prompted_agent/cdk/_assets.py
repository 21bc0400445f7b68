"""Makes an S3 asset from bytes."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aws_cdk.aws_s3_assets import Asset
from constructs import Construct

from prompted_agent.cdk._internals import NO_STAGING


def asset_of(scope: Construct, id: str, files: Mapping[str, bytes], only: str = "") -> Asset:
    """A zip of the files, or the one file that `only` names."""
    with write_for_staging(scope, files) as root:
        return Asset(scope, id, path=str(root / only))


@contextmanager
def write_for_staging(scope: Construct, files: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder with the files, for as long as the CDK needs it."""
    root = Path(tempfile.mkdtemp(prefix="prompted-agent-")).resolve()
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    yield root
    # With staging off, as under `cdk synth --no-staging`, the asset stays where we wrote it.
    if not scope.node.try_get_context(NO_STAGING):
        shutil.rmtree(root)
