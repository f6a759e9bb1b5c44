"""What observing a program costs: against the lightest sandbox, and against running it bare."""

import json
import subprocess
import time
from contextlib import contextmanager

from harness import job

FORK_LOOP = "i=0; while [ $i -lt 900 ]; do /bin/true; i=$((i+1)); done"


def seconds_to_run(*command):
    started = time.perf_counter()
    subprocess.run(command, check=True, env={})
    return time.perf_counter() - started


@contextmanager
def capturing(bench):
    """A function that captures a command over one MCP connection and returns the seconds that it took."""
    settings = {"REA_PROCESS_CAPTURE_ENABLED": "true", "REA_PROCESS_EXECUTABLE_ROOTS_JSON": ["/usr", "/bin"],
                "REA_PROCESS_WORKING_ROOTS_JSON": [bench.scratch]}
    with subprocess.Popen([bench.rea, "mcp"], env=bench.environment(settings), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=1 << 20) as server:
        def request(method, **params):
            message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            started = time.perf_counter()
            server.stdin.write(message.encode() + b"\n")
            server.stdin.flush()
            while True:
                line = server.stdout.readline()
                seconds = time.perf_counter() - started
                if "id" in (reply := json.loads(line)):
                    return reply["result"], seconds

        def capture(executable, *arguments, **more):
            result, seconds = request("tools/call", name="capture_process_scenario", arguments={
                "approved": True, "executable": executable, "arguments": arguments,
                "working_directory": str(bench.scratch), **more})
            record = result["structuredContent"]["result"]["normalized_result"]
            assert record["exit"]["code"] == 0 and not record["truncated"]
            return seconds

        request("initialize", protocolVersion="2025-11-25", capabilities={},
                clientInfo={"name": "bench", "version": "1"})
        yield capture


@job
def capture_true(bench):
    bubblewrap = ("/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/", "/", "/bin/true")
    with capturing(bench) as capture:
        bench.compare("capture /bin/true over MCP", lambda: capture("/bin/true"),
                      lambda: seconds_to_run(*bubblewrap), 8, repeats=10 * bench.repeats)


@job
def capture_forks(bench):
    command = ("/bin/sh", "-c", FORK_LOOP)
    with capturing(bench) as capture:
        bench.compare("capture 900 forks, lineage alone", lambda: capture(*command, record_attempts=False),
                      lambda: seconds_to_run(*command), 1.3)
