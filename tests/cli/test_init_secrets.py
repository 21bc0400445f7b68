"""The app that `init --app` writes neither deploys nor commits a secret."""

import os
import subprocess
import sys

SECRETS = [".env", ".env.local", "prod.env", "mail/.env", "mail/server.pem"]


def test_secrets_beside_the_tools_stay_out_of_the_asset_and_of_git(run, folder):
    assert run("init", "shop", "--app")[0] == 0
    shop = folder({f"functions/{name}": "x" for name in [*SECRETS, "mail/send.py"]}, "shop")
    subprocess.run(
        [sys.executable, "app.py"], cwd=shop, env=os.environ | {"CDK_OUTDIR": "cdk.out"}, check=True
    )
    [asset] = [file.parent for file in shop.glob("cdk.out/asset.*/orders.py")]
    deployed = sorted(file.relative_to(asset).as_posix() for file in asset.rglob("*") if file.is_file())
    assert deployed == ["mail/send.py", "orders.py"]

    subprocess.run(["git", "init", "-q"], cwd=shop, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-standard", "functions"]
    offered = subprocess.check_output(listing, cwd=shop, text=True).split()
    assert offered == ["functions/mail/send.py", "functions/orders.py"]
