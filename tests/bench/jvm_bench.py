"""Analysing a JAR against `javap -p -c` on its classes, and a DEX against `dexdump -d`."""

import tarfile
import zipfile

import corpus
from harness import Bench, job

JAR = "/usr/share/java/guava.jar"
APP = "appium-uiautomator2-server@10.6.6"


@job
def analyze_jar(bench: Bench) -> None:
    with zipfile.ZipFile(JAR) as jar:
        classes = [name.removesuffix(".class") for name in jar.namelist() if name.endswith(".class")]
    bench.compare("analyze guava.jar", lambda: bench.run([bench.rea, "analyze", JAR]),
                  lambda: bench.run(["javap", "-p", "-c", "-cp", JAR, *classes]), 0.25)


@job
def analyze_dex(bench: Bench) -> None:
    with tarfile.open(corpus.npm_pack(APP, bench.scratch)) as package:
        largest = max((each for each in package if each.name.endswith(".apk")), key=lambda each: each.size)
        with zipfile.ZipFile(package.extractfile(largest) or "") as apk:
            dex = apk.extract("classes.dex", bench.scratch)
    bench.compare("analyze an app's classes.dex", lambda: bench.run([bench.rea, "analyze", dex]),
                  lambda: bench.run(["dexdump", "-d", dex]), 1)
