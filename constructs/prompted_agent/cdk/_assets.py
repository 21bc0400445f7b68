"""Makes an S3 asset from bytes."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from aws_cdk.aws_s3_assets import Asset
from constructs import Construct


def asset_of(scope: Construct, id: str, files: Mapping[str, bytes], only: str = "") -> Asset:
    """A zip of the files, or the one file that `only` names."""
    root = Path(tempfile.mkdtemp(prefix="prompted-agent-")).resolve()
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    asset = Asset(scope, id, path=str(root / only))
    # With staging off, as under `cdk synth --no-staging`, the asset stays where we wrote it.
    if root.name not in asset.asset_path:
        shutil.rmtree(root)
    return asset
