"""The built-in engine: a first answer against `objdump -d`, later queries, and a very large library."""

import json
import os
import statistics
import subprocess
import time

import processes
from harness import job


def system_library(package, name):
    folder = subprocess.run(package, check=True, capture_output=True, text=True).stdout.strip()
    return os.path.realpath(os.path.join(folder, name))


def libcrypto():
    return system_library(["pkg-config", "--variable=libdir", "libcrypto"], "libcrypto.so.3")


class Server:
    """Just enough of an MCP client to time calls."""

    def __init__(self, bench):
        environment = bench.environment({"REA_TARGET_ROOTS_JSON": ["/"]})
        self.process = subprocess.Popen([bench.rea, "mcp"], env=environment, text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL)
        self.send(id=0, method="initialize", params={"protocolVersion": "2025-06-18", "capabilities": {},
                                                     "clientInfo": {"name": "bench", "version": "1"}})
        self.wait(lambda message: "id" in message)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def wait(self, wanted):
        return next(message for message in map(json.loads, self.process.stdout) if wanted(message))

    def call(self, tool, **arguments):
        self.send(id=1, method="tools/call", params={"name": tool, "arguments": arguments})
        result = self.wait(lambda message: "id" in message)["result"]
        if result.get("isError"):
            raise RuntimeError(result["content"][0]["text"])
        return result["structuredContent"]

    def seconds(self, tool, **arguments):
        started = time.perf_counter()
        self.call(tool, **arguments)
        return time.perf_counter() - started


@job
def analyze_libcrypto(bench):
    bench.compare("analyze libcrypto.so.3", lambda: bench.run([bench.rea, "analyze", libcrypto()]),
                  lambda: bench.run(["objdump", "-d", libcrypto()]), 0.5)


@job
def query_libcrypto(bench):
    queries = {"analyze_function": {"procedure": "EVP_DigestInit_ex", "include_assembly": True},
               "search_strings": {"pattern": "cert.*fail", "mode": "regex"},
               "search_procedures": {"pattern": "sha256"},
               "trace_feature": {"query": "bad decrypt"},
               "xrefs": {"address": "memcpy"},
               "list_imports": {}}
    with Server(bench) as server:
        server.seconds("open_binary", path=libcrypto())
        server.seconds("binary_overview")
        for tool, arguments in queries.items():
            median = statistics.median(server.seconds(tool, **arguments) for _ in range(21))
            bench.report(f"later {tool} on libcrypto.so.3", median * 1000, 10, "ms")


@job
def analyze_libllvm(bench):
    library = system_library(["llvm-config-19", "--libdir"], "libLLVM.so")
    with Server(bench) as server:
        server.send(id=2, method="tools/call", params={
            "name": "binary_overview", "arguments": {"target": library}, "_meta": {"progressToken": 1}})
        server.wait(lambda message: "Disassembled" in message.get("params", {}).get("message", ""))
        started = time.perf_counter()
        server.send(method="notifications/cancelled", params={"requestId": 2})
        while processes.workers(server.process.pid):
            time.sleep(0.001)
        bench.report("cancel the analysis of libLLVM", (time.perf_counter() - started) * 1000, 250, "ms")

        seconds = server.seconds("binary_overview", target=library)
        family = [server.process.pid, *processes.children(server.process.pid)]
        peak = sum(map(processes.megabytes, family)) * 1e6 / 2**20
        bench.report("analyze libLLVM, peak memory of all processes", peak, 2048, "MiB", f"{seconds:.1f} s")


def procedures_of(server):
    addresses, offset = [], 0
    while offset is not None:
        page = server.call("list_procedures", offset=offset, limit=500)["normalized_result"]
        addresses += [item["address"] for item in page["items"]]
        offset = page["next_offset"]
    return addresses


@job
def decompile_libcrypto(bench):
    peaks = []

    def decompile_all():
        with Server(bench) as server:
            started = time.perf_counter()
            server.call("open_binary", path=libcrypto())
            procedures = list(procedures_of(server))
            for first in range(0, len(procedures), 20):
                server.call("batch_decompile", addresses=procedures[first:first + 20], max_lines=100000)
            family = [server.process.pid, *processes.children(server.process.pid)]
            peaks.append(sum(map(processes.megabytes, family)))
            return time.perf_counter() - started

    bench.compare("decompile all of libcrypto.so.3", decompile_all,
                  lambda: bench.run(["objdump", "-d", libcrypto()]), 10, repeats=1)
    bench.report("decompile libcrypto, peak memory of all processes", max(peaks), 1000, "MB")
    with Server(bench) as server:
        server.call("open_binary", path=libcrypto())
        median = statistics.median(server.seconds("procedure_pseudo_code", procedure=address, limit=100000)
                                   for address in list(procedures_of(server))[::50])
    bench.report("decompile one function of libcrypto, median", median * 1000, 20, "ms")
