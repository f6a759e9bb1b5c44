"""Runs `rea` as a command and as an MCP server. Settings are keywords: REA_EVIDENCE_ROOTS_JSON=[path]."""
import json
import os
import queue
import subprocess
import tempfile
import threading
import time

import jsonschema
from locations import PROJECT

PATIENCE = 120  # seconds; only a failing test waits this long
LEGACY = "2025-11-25"
MODERN = "2026-07-28"
META = "io.modelcontextprotocol/"
OFFICIAL_CLIENTS = ("v1", "v2-legacy", "v2-modern")
INHERITED = ("PATH", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS")


def wait_until(condition, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def to_json(value):
    return json.dumps(value, default=os.fspath)


class Finished(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)


class Rea:
    def __init__(self, executable, cwd, home, control_folder, inputs=None):
        """A server that is given no `cwd` may also read the folder `inputs`, as its investigation inputs."""
        self.executable, self.cwd, self.home, self.inputs = executable, cwd, home, inputs
        self.settings = {"HOME": home, "REA_CONTROL_FOLDER": control_folder,
                         "HOPPER_LAUNCHER_PATH": home / "no-hopper"}
        self._started = []

    def environment(self, **settings):
        """Lists and booleans become JSON, and None unsets."""
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        return {name: os.fspath(value) if isinstance(value, (str, os.PathLike)) else to_json(value)
                for name, value in (inherited | self.settings | settings).items() if value is not None}

    def _with_inputs(self, settings):
        name = "REA_INVESTIGATION_INPUT_ROOTS_JSON"
        return settings if self.inputs is None or name in self.settings else {name: [self.inputs]} | settings

    def run(self, *arguments, cwd=None, input="", **settings):
        """Runs a command to its end: `.returncode`, `.stdout`, `.stderr`, `.json`."""
        done = subprocess.run([self.executable, *map(str, arguments)], cwd=cwd or self.cwd, input=input,
                              env=self.environment(**settings), capture_output=True, encoding="utf-8",
                              errors="replace", timeout=PATIENCE)
        return Finished(done.args, done.returncode, done.stdout, done.stderr)

    def ok(self, *arguments, **settings):
        """The JSON of a command that must succeed."""
        done = self.run(*arguments, **settings)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.json

    def error(self, *arguments, **settings):
        """The JSON of a command that must exit 1."""
        done = self.run(*arguments, **settings)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.json

    def start(self, *arguments, cwd=None, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
              stderr=subprocess.PIPE, **settings):
        """A running command, as a Popen of bytes. It is killed when the test ends."""
        process = subprocess.Popen([self.executable, *map(str, arguments)], cwd=cwd or self.cwd,
                                   env=self.environment(**settings), stdin=stdin, stdout=stdout,
                                   stderr=stderr)
        self._started.append(process)
        return process

    def mcp(self, revision=LEGACY, capabilities=None, cwd=None, **settings):
        """A connection in that protocol revision. With None there is no handshake."""
        log = tempfile.TemporaryFile()
        settings = settings if cwd else self._with_inputs(settings)
        process = self.start("mcp", cwd=cwd, stdin=subprocess.PIPE, stderr=log, **settings)
        return Connection(process, log, revision, capabilities or {})

    def official(self, flavour="v1", **settings):
        """A connection through an official client: one of OFFICIAL_CLIENTS."""
        driver = PROJECT / "tests/e2e/clients/driver.js"
        process = subprocess.Popen(["node", driver, flavour, self.executable], cwd=self.cwd, encoding="utf-8",
                                   env=self.environment(**self._with_inputs(settings)), stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE)
        self._started.append(process)
        return OfficialClient(process)

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()


class ToolCalls:
    """What both kinds of connection make of `call`."""

    def ok(self, tool, /, **arguments):
        """The value of a call that must succeed: an Evidence record, or what `result` wraps."""
        result = self.call(tool, arguments)
        assert not result.get("isError"), result["content"][0]["text"]
        structure = result["structuredContent"]
        return structure["result"] if set(structure) == {"result"} else structure

    def error(self, tool, /, **arguments):
        """The structured error of a call that must fail."""
        result = self.call(tool, arguments)
        assert result.get("isError"), result["content"][0]["text"][:1000]
        return result["structuredContent"]["error"]


class OfficialClient(ToolCalls):
    def __init__(self, process):
        self.process = process
        self.notifications, self.progress, self.errors = [], [], []

    def call(self, tool, arguments=None):
        return self.result("callTool", {"name": tool, "arguments": arguments or {}})

    def read(self, uri):
        return json.loads(self.result("readResource", {"uri": uri})["contents"][0]["text"])

    def result(self, method, params=None):
        outcome = self.attempt(method, params)
        assert "result" in outcome, outcome["thrown"]
        return outcome["result"]

    def attempt(self, method, params=None):
        """Calls a method of the JavaScript client: {result} or {thrown}."""
        print(to_json({"method": method, "params": params}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, "the client ended; see its standard error"
        outcome = json.loads(line)
        for kind in ("notifications", "progress", "errors"):
            getattr(self, kind).extend(outcome.pop(kind))
        return outcome


class Connection(ToolCalls):
    """An MCP client. It holds every tool result against the tool's declared output schema."""

    def __init__(self, process, log, revision, capabilities):
        self.process, self.revision, self.capabilities = process, revision, capabilities
        self.received = []  # messages that no wait has claimed, oldest first
        self.on_request = None  # answers the server's requests: (method, params) -> result
        self._log, self._inbox, self._last_id, self._tools = log, queue.Queue(), 0, None
        threading.Thread(target=self._read, daemon=True).start()
        if revision not in (None, MODERN):
            self.initialized = self.result("initialize", {
                "protocolVersion": revision, "capabilities": capabilities,
                "clientInfo": {"name": "tests", "version": "1"}})
            self.notify("notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Ends the input and returns the exit status."""
        self.process.stdin.close()
        return self.process.wait(PATIENCE)

    @property
    def log(self):
        """Standard error so far."""
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    # Tools and resources

    def call(self, tool, arguments=None, **params):
        """The whole result: content, structuredContent, isError."""
        declared = self.tools.get(tool, {})
        result = self.result("tools/call", {"name": tool, "arguments": arguments or {}, **params})
        if "outputSchema" in declared and result.get("resultType") != "input_required":
            jsonschema.Draft202012Validator(declared["outputSchema"]).validate(result["structuredContent"])
        return result

    def start_call(self, tool, arguments=None, progress_token=None):
        """The id of a call, for `wait` or `cancel`."""
        meta = {} if progress_token is None else {"_meta": {"progressToken": progress_token}}
        return self.send("tools/call", {"name": tool, "arguments": arguments or {}, **meta})

    def cancel(self, request_id):
        self.notify("notifications/cancelled", {"requestId": request_id})

    def read(self, uri):
        return json.loads(self.result("resources/read", {"uri": uri})["contents"][0]["text"])

    @property
    def tools(self):
        if self._tools is None:
            self._tools = {tool["name"]: tool for tool in self.result("tools/list")["tools"]}
        return self._tools

    # Messages

    def result(self, method, params=None):
        reply = self.request(method, params)
        assert "result" in reply, reply
        return reply["result"]

    def request(self, method, params=None):
        """The whole reply, with `result` or `error`."""
        return self.wait(self.send(method, params))

    def send(self, method, params=None):
        params = dict(params or {})
        if self.revision == MODERN:
            params["_meta"] = {META + "protocolVersion": MODERN,
                               META + "clientCapabilities": self.capabilities,
                               META + "clientInfo": {"name": "tests", "version": "1"}} | params.get("_meta",
                                                                                                    {})
        self._last_id += 1
        self.write({"id": self._last_id, "method": method, "params": params})
        return self._last_id

    def notify(self, method, params=None):
        self.write({"method": method, "params": params or {}})

    def write(self, message):
        self.write_bytes(to_json({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def write_bytes(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def wait(self, request_id):
        return self.wait_for(lambda message: "method" not in message and message.get("id") == request_id)

    def notification(self, method):
        """Claims the oldest notification of that method, waiting for one if need be."""
        return self.wait_for(lambda message: message.get("method") == method)

    def wait_for(self, wanted):
        for message in self.received:
            if wanted(message):
                self.received.remove(message)
                return message
        while not wanted(message := self.next_message()):
            self.received.append(message)
        return message

    def next_message(self):
        while True:
            line = self._inbox.get(timeout=PATIENCE)
            assert line is not None, f"the server closed its output; its log:\n{self.log}"
            message = json.loads(line)
            if not (self.on_request and "method" in message and "id" in message):
                return message
            self.write({"id": message["id"], "result": self.on_request(message["method"], message["params"])})

    def _read(self):
        for line in self.process.stdout:
            self._inbox.put(line)
        self._inbox.put(None)
