"""The benchmark inputs: two releases of an application tree made of published npm packages.

v1/ and v2/ hold about 8,000 files each; v1.zip, v1.tgz, v1.asar and their v2 twins hold the same trees.
"""

import shutil
import subprocess
import tempfile

VERSIONS = {
    "typescript": ("5.4.5", "5.5.4"),
    "lodash": ("4.17.20", "4.17.21"),
    "date-fns": ("3.5.0", "3.6.0"),
    "rxjs": ("7.8.0", "7.8.1"),
    "@rollup/rollup-linux-x64-gnu": ("4.17.2", "4.18.0"),
}


def npm_pack(package, folder):
    """Downloads `name@version` into `folder` and returns the tarball."""
    packed = subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True, capture_output=True,
                            text=True)
    return folder / packed.stdout.strip()


def prepare(folder):
    # The last file to be made.
    if (folder / "v2.asar").exists():
        return
    for side, name in enumerate(("v1", "v2")):
        tree = folder / name
        shutil.rmtree(tree, ignore_errors=True)
        for package, versions in VERSIONS.items():
            destination = tree / "node_modules" / package
            destination.mkdir(parents=True)
            with tempfile.TemporaryDirectory() as downloads:
                tarball = npm_pack(f"{package}@{versions[side]}", folder / downloads)
                subprocess.run(["tar", "xzf", tarball, "--strip-components=1"], cwd=destination, check=True)
        for command in (["zip", "-qrX", f"../{name}.zip", "."], ["tar", "czf", f"../{name}.tgz", "."],
                        ["npx", "--yes", "--silent", "@electron/asar@3.4.1", "pack", ".", f"../{name}.asar"]):
            subprocess.run(command, cwd=tree, check=True)
