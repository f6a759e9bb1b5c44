"""A host that runs out of memory or processes is told so: it is no fault of REA's, nor of the input."""
import lzma
import os
import subprocess
import tempfile
from pathlib import Path
from shutil import copytree

import pytest
from harness import PATIENCE
from packages import simple_tar, write

TAR = simple_tar({"a": b"text"})


def outputs_under(rea, limits, *command, **options):
    """What it prints under each limit, up to the first that is enough."""
    for limit in limits:
        done = subprocess.run(["prlimit", limit, *map(str, command)], env=rea.environment(), text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE, **options)
        if done.returncode == 0:
            return
        yield done.stdout


def with_large_window(codec):
    if codec == "zst":
        return subprocess.run(["zstd", "--long=28", "-1"], input=TAR, capture_output=True, check=True).stdout
    # The properties, then the size of the dictionary.
    packed = lzma.compress(TAR, lzma.FORMAT_ALONE, preset=0)
    return packed[:1] + (256 << 20).to_bytes(4, "little") + packed[5:]


@pytest.mark.parametrize("codec", ["lzma", "zst"])
def test_too_little_address_space_is_not_corrupt_data(rea, tmp_path, codec):
    command = [
        rea.executable, "inventory-artifact",
        write(tmp_path / f"a.tar.{codec}", with_large_window(codec))
    ]
    if b"san_" in Path(rea.executable).read_bytes():
        pytest.skip("a sanitizer reserves more address space than any limit allows")
    assert rea.run(*command[1:]).returncode == 0
    [output] = outputs_under(rea, [f"--as={250 << 20}"], *command)
    assert "ulimit" in output and "fresh copy" not in output and "Internal fault" not in output


@pytest.mark.skipif(os.geteuid() != 0,
                    reason="only a user without other processes has a known number of them")
def test_too_few_processes_are_no_internal_fault(rea, build):
    unused_id = 54321
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, unused_id, unused_id)
        for part in ("bin", "libexec"):
            copytree(build / part, Path(folder, part))
        rea.settings |= {"HOME": folder, "REA_CONTROL_FOLDER": f"{folder}/control"}
        outputs = list(outputs_under(rea, (f"--nproc={count}" for count in range(1, 40)), f"{folder}/bin/rea",
                                     "inventory-artifact", write(Path(folder, "a.tar"), TAR),
                                     user=unused_id, group=unused_id, extra_groups=[], cwd=folder))
    assert 5 < len(outputs) < 39
    assert [output for output in outputs if "ulimit" not in output or "Internal fault" in output] == []
