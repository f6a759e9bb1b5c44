"""What a capture records of small scripts and of real programs."""
import hashlib
import json
import os
from pathlib import Path

import pytest

from capture_site import (PYTHON, TOOL, installed, on_each_tier, on_this_host, output_of,  # noqa: F401
                          screen_of)


def typed(*texts, at_ms=0, **more):
    return [{"type": "input", "at_ms": at_ms, "data": text, **more} for text in texts]


def route(path, body="", **more):
    return {"method": "GET", "path": path, "status": 200, "body": body, **more}


def test_a_minimal_capture(site):
    evidence = site.capture("echo hello; exit 3", settle_ms=0)
    record = evidence["normalized_result"]
    assert output_of(record) == "hello\n" and screen_of(record["rendered_frames"][-1])[:2] == ["hello", ""]
    assert record["exit"] == {"code": 3, "signal": 0, "reason": "exited"}
    assert record["settlement"]["state"] == "quiesced"
    assert record["manifest"]["executable_sha256"] == hashlib.sha256(Path("/bin/sh").read_bytes()).hexdigest()
    assert not record["truncated"] and not record["residual_unknowns"]
    for section, member in [("terminal", "frames"), ("process", "process_samples"),
                            ("protocol", "shim_events"),
                            ("filesystem", "filesystem_checkpoints")]:
        assert json.dumps(record[member]) in json.dumps(
            site.client.read(f"rea://evidence/{evidence['evidence_id']}/section/{section}"))


def test_the_environment_holds_nothing_more_than_was_asked(site):
    scenario = site.scenario(executable="/usr/bin/env", environment={}, inherit_environment=["LANG"])
    record = site.rea.mcp(LANG="C.UTF-8", TOKEN="private").ok(TOOL, **scenario)["normalized_result"]
    assert output_of(record).split() == [
        "HOME=<temporary-root>/home", "LANG=C.UTF-8", "PATH=<temporary-root>/shims",
        "PWD=<working-directory>",
        "REA_PROCESS_RUN_ID=<run-id>", "TERM=xterm-256color", "TMPDIR=<temporary-root>/tmp"]


def test_all_of_200_short_children_are_recorded(site):
    record = site.run("i=0; while [ $i -lt 200 ]; do /bin/true child-$i; i=$((i+1)); done")
    children = record["process_samples"][1:]
    assert [row["command"] for row in children] == [f"/bin/true child-{number}" for number in range(200)]
    assert {(row["parent_pid"], row["exit"]["code"]) for row in children} == {(1, 0)}


def test_lineage_has_every_fork_exec_and_exit(site):
    record = site.run("(exit 4); env sh -c 'kill -TERM $$' 'a b' ''; exec true")
    root, subshell, child = record["process_samples"]
    assert [execution["arguments"][0] for execution in root["executions"]] == ["<executable>", "true"]
    assert (subshell["executions"], subshell["exit"]["code"]) == ([], 4)
    assert child["executions"][1]["arguments"] == ["sh", "-c", "kill -TERM $$", "a b", ""]
    assert (child["exit"]["code"], child["exit"]["signal"]) == (None, 15)


def test_threads_fork_and_execute(site):
    record = site.python("""
import os, subprocess, threading
threading.Thread(target=lambda: (subprocess.run(["true"]), os.execv("/bin/echo", ["echo", "last"]))).start()
threading.Event().wait()""")
    assert output_of(record) == "last\n"
    assert [(row["command"], row["multithreaded"]) for row in record["process_samples"]] == [
        ("echo last", True), ("true", False)]


def test_job_control_works(site):
    record = site.python("""
import os, signal
child = os.fork() or (signal.raise_signal(signal.SIGSTOP), os._exit(7))
print(os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]), os.waitpid(child, os.WNOHANG))
os.kill(child, signal.SIGCONT)
print(os.WEXITSTATUS(os.waitpid(child, 0)[1]))""")
    assert output_of(record) == "True (0, 0)\n7\n"


def test_a_script_runs_under_its_own_name(site):
    script = site.program("tool", 'basename "$0"; echo "$1"')
    assert output_of(site.run(executable=script, arguments=["x"])) == "tool\nx\n"


def test_a_script_that_rewrites_itself_is_not_vouched_for(site):
    script = site.program("tool", 'echo "# more" >> "$0"')
    record = site.run(executable=script, working_directory=site.programs)
    assert [unknown["scope"] for unknown in record["residual_unknowns"]] == ["filesystem", "process"]


def test_a_program_that_reads_before_it_prints_gets_its_input(site):
    late = {"type": "signal", "at_ms": 80_000, "signal": "SIGTERM"}
    record = site.run("read name; echo hello $name", events=[*typed("Zoë\r"), late])
    assert output_of(record) == "Zoë\nhello Zoë\n"
    assert [event["outcome"] for event in record["interaction_events"]] == ["dispatched", "target_exited"]


def test_a_stopped_program_is_not_taken_to_wait_for_input(any_site):
    record = any_site.python("""
import os, select, signal
parent = os.getpid()
if os.fork() == 0:
    while select.select([], [], [], 0.2):
        os.kill(parent, signal.SIGCONT)
os.kill(parent, signal.SIGSTOP)
os.write(1, b"ready")
os.read(0, 9)""", events=typed("go\r"))
    assert output_of(record) == "readygo\n"


def test_a_signal_reaches_the_program(site):
    events = [*typed(""), {"type": "signal", "at_ms": 0, "signal": "SIGTERM"}]
    record = site.run("echo ready; exec sleep 60", events=events)
    assert record["exit"] == {"code": 0, "signal": 15, "reason": "exited"}


def test_secrets_appear_nowhere(site):
    script = ("printf 'password: '; read p; printf 'tok-'; sleep 0.05; printf '12345\\n'; "
              "/bin/echo $p $TOKEN; touch ../state/$p")
    evidence = site.capture(
        script, environment={"PATH": "/usr/bin:/bin", "TOKEN": "tok-12345", "LANG": "x-tok-12345"},
        secret_aliases=["TOKEN"], events=typed("hunter2\r", sensitive=True), filesystem_roots=[site.state],
        terminal={"columns": 13})
    record = evidence["normalized_result"]
    assert output_of(record) == "password: <redacted>\n<redacted>\n<redacted> <redacted>\n"
    assert record["interaction_events"][0]["data"] == "<redacted-input:8-bytes>"
    assert "hunter2" not in json.dumps(evidence) and "tok-12345" not in json.dumps(evidence)
    assert "hun" not in "".join(line for frame in record["rendered_frames"] for line in frame["lines"])


@pytest.mark.parametrize("keys", ["\x1b[200~hunter2\x1b[201~\r", " hunter2\t\r", "me\thunter2\r",
                                  "hunx\x7fter2\r"])
def test_sensitive_input_with_keys_in_it_is_redacted(any_site, keys):
    record = any_site.run("printf '> '; read p; /bin/echo $p", events=typed(keys, sensitive=True))
    assert "<redacted>" in output_of(record)
    assert "hun" not in json.dumps(record) and "ter2" not in json.dumps(record)


@pytest.mark.parametrize("secret,script", [
    ("QQQ  Z//ZZZ", "echo $TOKEN"),
    ("QQQ  ZZZ ", "echo $TOKEN"), ("QQQ_ZZZ", "echo $TOKEN | grep --color=always _"),
    ("QQQ_ZZZ", "echo $TOKEN | fold -w 4"), ("QQQ//ZZZ", "cat ../outside/$TOKEN")])
def test_a_secret_that_is_squeezed_coloured_or_wrapped_is_redacted(any_site, secret, script):
    record = any_site.run(script, environment={"PATH": "/usr/bin:/bin", "TOKEN": secret},
                          secret_aliases=["TOKEN"], terminal={"columns": 5})
    assert "<redacted>" in output_of(record)
    assert "QQQ" not in json.dumps(record) and "ZZZ" not in json.dumps(record)


@pytest.mark.parametrize("program", [["/bin/bash", "--norc"], [PYTHON, "-q"], ["node"]])
def test_sensitive_input_that_a_line_editor_wraps_is_redacted(any_site, program):
    token = "QQQQa1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6ZZZZ"
    record = any_site.run(executable=installed(program[0]), arguments=program[1:], terminal={"columns": 30},
                          events=[*typed(token, sensitive=True), *typed("\r\x04", at_ms=200)],
                          environment={"LANG": "C.UTF-8"})
    assert "<redacted>" in output_of(record)
    assert not [at for at in range(len(token) - 3) if token[at:at + 4] in json.dumps(
        [record["frames"], record["rendered_frames"]])]


def test_a_secret_that_only_the_screen_puts_together_is_redacted(any_site):
    script = r"printf '\033[2;1HZZZZ\033[1;1H  QQQQ'"
    record = any_site.run(executable=any_site.program("draw", script), environment={"TOKEN": "QQQQZZZZ"},
                          secret_aliases=["TOKEN"], terminal={"columns": 6})
    assert screen_of(record["rendered_frames"][-1])[:3] == ["  <redacted>", "<redacted>", ""]
    assert "ZZZZ" not in json.dumps(record["rendered_frames"])


def test_inherited_variables_are_secret_unless_named_public(any_site):
    client = any_site.rea.mcp(TOKEN="tok-12345", OTHER="other-secret", LANG="C.UTF-8",
                              REA_PROCESS_ALLOWED_ENV_JSON=["PATH", "TOKEN", "OTHER", "LANG"])

    def capture(script, **fields):
        return client.ok(TOOL, **any_site.scenario(executable=any_site.program("show", script), **fields,
                                                   inherit_environment=["TOKEN", "OTHER", "LANG"]))

    script = "/bin/echo $TOKEN $LANG; touch ~/$TOKEN"
    hidden = capture(script)
    assert output_of(hidden["normalized_result"]) == "<redacted> C.UTF-8\n"
    assert "tok-12345" not in json.dumps(hidden)
    chosen = capture(script, public_environment=["TOKEN"], secret_aliases=["LANG"])
    assert output_of(chosen["normalized_result"]) == "tok-12345 <redacted>\n"

    swapped = client.ok("compare_process_captures", left=capture("echo $TOKEN"), right=capture("echo $OTHER"))
    assert swapped["normalized_result"]["terminal"] == "changed"


def test_checkpoints_see_the_files_of_their_moment(site):
    (site.state / "old").write_text("old")
    checkpoints = [{"name": "ready",
                    "trigger": {"type": "terminal_literal", "value": "ready", "occurrence": 2}},
                   {"name": "never", "trigger": {"type": "time", "at_ms": 300_000}},
                   {"name": "exited", "trigger": {"type": "root_exit"}}]
    record = site.run("cd ../state; echo ready; echo one > out; : > lock; echo ready; rm lock old; "
                      "ln -s ./out link; mkfifo pipe", filesystem_roots=[site.state], checkpoints=checkpoints)
    changes = {checkpoint["name"]: {effect["path"][7:]: effect["status"] for effect in checkpoint["effects"]
                                    if effect["status"] != "unchanged"}
               for checkpoint in record["filesystem_checkpoints"]}
    assert changes == {"before": {}, "ready": {"lock": "created", "out": "created"}, "after_settlement": {},
                       "exited": {"link": "created", "lock": "deleted", "old": "deleted", "pipe": "created"}}
    files = {file["path"]: file for file in record["files_after"]}
    assert files["root_0:out"]["sha256"] == hashlib.sha256(b"one\n").hexdigest()
    assert (files["root_0:link"]["symlink_target"], files["root_0:pipe"]["type"]) == ("out", "other")
    assert not record["truncated"]


@pytest.mark.parametrize("script,limits", [
    ("seq 5000", {"output_bytes": 100}), ("/bin/true; /bin/true; echo", {"processes": 2}),
    ("touch a b c", {"files": 2}), ("echo too long > a", {"file_bytes": 3}),
    ("mkdir -p a/b/c", {"filesystem_depth": 1}), ("ln -s ../outside a", {})])
def test_a_limit_truncates_and_a_truncated_capture_equals_nothing(any_site, script, limits):
    capture = any_site.capture(script, limits=limits, filesystem_roots=[any_site.work])
    assert capture["normalized_result"]["truncated"] and capture["normalized_result"]["exit"]["code"] == 0
    assert any_site.compare(capture, capture)["status"] == "truncated"


def test_many_screens_are_thinned_without_truncating(any_site):
    record = any_site.run("for i in $(seq 30); do seq 20; sleep 0.011; done; echo last",
                          limits={"output_bytes": 5000})
    assert not record["truncated"] and len(record["rendered_frames"]) <= 4
    assert screen_of(record["rendered_frames"][-1])[-2] == "last"


def test_the_largest_terminal_scrolls(any_site):
    record = any_site.run("seq 60000", terminal={"columns": 1000, "rows": 1000, "scrollback": 5})
    last = record["rendered_frames"][-1]
    assert screen_of(last) == [*map(str, range(59002, 60001)), ""]
    assert last["serialized_state"].startswith("58997\r\n58998\r\n")


@pytest.mark.parametrize("output, rows", [
    ("abcdef\r\x1b[2@", ["  abcd", "", ""]),
    ("abcdef\r\x1b[2P", ["cdef", "", ""]),
    ("a\r\nb\r\nc\x1b[H\x1b[2L", ["", "", "a"]),
    ("a\r\nb\r\nc\x1b[2;3r\x1b[3Hc\r\nd", ["a", "c", "d"]),
    ("abcdef\x1b[3G\x1b[1K\r\nxyz\x1b[2G\x1b[K", ["   def", "x", ""]),
    ("a\x1b[?1049hb\x1b[?1049lc", ["ac", "", ""]),
], ids=["insert", "delete", "insert-lines", "region", "erase", "alternate"])
def test_editing_the_screen(any_site, output, rows):
    record = any_site.run(executable="/usr/bin/printf", arguments=[output],
                          terminal={"columns": 6, "rows": 3})
    assert screen_of(record["rendered_frames"][-1]) == rows


def test_output_that_upsets_the_emulator_costs_only_the_screens(any_site):
    noise = any_site.work / "noise"
    noise.write_bytes(b"\x1b[999;999r\x1b[".join(hashlib.sha256(bytes([n])).digest() for n in range(255)))
    # A wide character on a screen of one column crashes libvterm 0.1.
    record = any_site.run("echo 日本語; cat noise; echo; echo end", terminal={"columns": 1, "rows": 1})
    assert record["rendered_frames"] or "emulator" in record["limitations"][-1]
    assert output_of(record).endswith("end\n") and not record["truncated"]


def test_shims_play_their_routes(site):
    outputs = [{"at_ms": 20, "stream": "stderr", "data": "late\n"},
               {"at_ms": 0, "stream": "stdout", "data": "1.2\n"}]
    routes = [{"arguments": ["--version"], "outputs": outputs, "termination": {"type": "exit", "code": 4}},
              {"arguments": ["a b"], "termination": {"type": "signal", "signal": "SIGINT"}}]
    record = site.run("trap : INT; for a in --version --version other 'a b'; do git \"$a\"; echo $?; done",
                      command_shims=[{"name": "git", "routes": routes}])
    assert output_of(record).split() == ["1.2", "late", "4", "127", "127", "130"]
    assert [(event["outcome"], event["route_index"]) for event in record["shim_events"]] == [
        ("matched", 0), ("exhausted", 0), ("unmatched", None), ("matched", 1)]
    assert record["shim_events"][0]["working_directory"] == "<working-directory>"


def test_curl_against_replay_routes(site):
    installed("curl")
    routes = [route("/ping", "pong"), route("/drop", disconnect=True),
              route("/post", "made", method="POST", status=201, request_headers={"X-Key": "k"},
                    request_body="b")]
    script = """c() { p=$1; shift; curl -s -w ' %{http_code}\\n' "$@" "$REA_REPLAY_HTTP_URL$p"; }
        c '/ping?x=1'; c /ping; c /post -d b; c /post -H 'x-key: k' -d b; c /drop; c /post -d 0123456789"""
    record = site.run(script, network_access=site.replay_network, replay={"http": routes},
                      limits={"protocol_body_bytes": 5})
    assert output_of(record).splitlines() == ["pong 200", " 409", " 404", "made 201", " 000", " 413"]
    assert [(event["direction"], event["outcome"], event["data"]) for event in record["protocol_events"]] == [
        ("request", "matched", ""), ("response", "matched", "pong"), ("request", "script_exhausted", ""),
        ("request", "unmatched", "<redacted-request-body>"),
        ("request", "matched", "<redacted-request-body>"),
        ("response", "matched", "made"), ("request", "matched", ""), ("response", "disconnected", ""),
        ("request", "unmatched", "<body-over-limit>")]
    assert record["truncated"]


def test_websocket_scripts_and_malformed_requests(site):
    scripts = [{"messages": [{"data": "hi"}]},
               {"messages": [{"data": "by", "delay_ms": 5}], "disconnect_after": True}]
    record = site.python(r"""
import os, socket
def connect(request):
    peer = socket.socket()
    peer.connect(("127.0.0.1", int(os.environ["REA_REPLAY_HTTP_URL"].rsplit(":", 1)[1])))
    peer.sendall(request)
    return peer.makefile("rwb")
def websocket():
    peer = connect(b"GET /ws HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                   b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
    while peer.readline().strip(): pass
    return peer
first = websocket()
print(first.read(4)[2:])
first.write(b"\x81\x82\0\0\0\0yo" b"\x89\x80\0\0\0\0")  # a message, and a ping after it
first.flush()
first.read(2)
print(websocket().read(5)[2:], websocket().read(), connect(b"\0\xff nonsense\r\n\r\n").read())
""", network_access=site.replay_network, replay={"websocket_connections": scripts})
    assert output_of(record) == "b'hi'\nb'by\\x88' b'' b''\n"
    assert [(event["direction"], event["outcome"], event["data"]) for event in record["protocol_events"]] == [
        ("sent", "matched", "hi"), ("received", "matched", "yo"), ("sent", "matched", "by"),
        ("sent", "disconnected", ""), ("sent", "script_exhausted", ""),
        ("request", "unmatched", "<malformed-request>")]


def test_git_makes_a_commit(site):
    installed("git")
    record = site.run("cd ../state && git init -q -b main && echo x > a && git add a && "
                      "git -c user.name=n -c user.email=n@example.test commit -qm first && "
                      "git -P log --format=%s", filesystem_roots=[site.state], settle_ms=10_000)
    assert (output_of(record), record["exit"]["code"]) == ("first\n", 0)
    assert "root_0:.git/refs/heads/main" in {file["path"] for file in record["files_after"]}


def test_files_keep_their_modes_and_times_when_copied(site):
    record = site.run("mkdir a; echo x > a/f; ln -s f a/l; chmod 750 a/f; touch -h -d @1000 a/f a/l; "
                      "cp -a a b; stat -c '%a %Y' b/f b/l")
    assert output_of(record) == "750 1000\n777 1000\n"


def test_a_python_repl(site):
    record = site.run(executable=PYTHON, arguments=["-q"], events=typed("6 * 7\r", "raise SystemExit(5)\r"))
    assert "42\n" in output_of(record) and record["exit"]["code"] == 5


def test_a_full_screen_program_with_a_resize(site):
    record = site.python("""
import curses, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
def main(screen):
    screen.addstr(1, 2, "small")
    screen.refresh()
    while os.get_terminal_size() != (60, 10):
        signal.sigwait([signal.SIGWINCH])
    curses.resizeterm(10, 60)
    screen.addstr(9, 50, "%dx%d" % tuple(os.get_terminal_size()), curses.A_BOLD)
    screen.refresh()
    os._exit(0)
curses.wrapper(main)""", terminal={"columns": 20, "rows": 5},
                         events=[{"type": "resize", "at_ms": 0, "columns": 60, "rows": 10}])
    last = record["rendered_frames"][-1]
    assert (last["active_buffer"], last["columns"], last["rows"]) == ("alternate", 60, 10)
    assert screen_of(last)[9] == " " * 50 + "60x10" and "60x10" in last["serialized_state"]


def test_a_node_script(site):
    node = os.path.realpath(installed("node"))
    source = """require("http").get(process.env.REA_REPLAY_HTTP_URL + "/v", got => got.on("data", data =>
        console.log(require("child_process").execFileSync("echo", [String(data)]).toString().trim())))"""
    record = site.run(executable=node, arguments=["-e", source], network_access=site.replay_network,
                      replay={"http": [route("/v", "1.0")]})
    assert (output_of(record), record["exit"]["code"]) == ("1.0\n", 0)
    assert record["process_samples"][-1]["command"] == "echo 1.0"


@pytest.mark.parametrize("fields,field", [
    ({"executable": "sh"}, "executable"), ({"timeout": 5}, "timeout"),
    ({"arguments": ["a\0b"]}, "arguments[0]"),
    ({"terminal": {"rows": 0}}, "terminal.rows"), ({"environment": {"HOME": "/"}}, "environment"),
    ({"inherit_environment": ["PATH"]}, "inherit_environment[0]"),
    ({"secret_aliases": ["X"]}, "secret_aliases[0]"),
    ({"events": [*typed("a", at_ms=5), *typed("b", at_ms=4)]}, "events[1].at_ms"),
    ({"events": [{"type": "resize", "at_ms": 0, "rows": 5}]}, "events[0].columns"),
    ({"checkpoints": [{"name": "before", "trigger": {"type": "settled"}}]}, "checkpoints[0].name"),
    ({"command_shims": [{"name": "../x", "routes": [{"arguments": [], "termination": {"type": "exit"}}]}]},
     "command_shims[0].name"),
    ({"replay": {"http": [route("/", response_headers={"a": "b\r\nc"})]}}, "replay.http[0].response_headers"),
    ({"events": typed("s3cr3t", secret=True)}, "events[0].secret"),
    ({"events": [{"type": "signal", "at_ms": 0, "signal": "SIGINT", "data": "s3cr3t"}]}, "events[0].data"),
    ({"executable": "s3cr3t"}, "executable"), ({"environment": {"TOKEN=s3cr3t": ""}}, "environment"),
    ({"inherit_environment": ["TOKEN=s3cr3t"]}, "inherit_environment[0]"),
    ({"public_environment": ["s3cr3t"]}, "public_environment[0]"),
    ({"replay": {"http": [route("/", request_headers={"Key: s3cr3t": ""})]}},
     "replay.http[0].request_headers"),
    ({"replay": {"http": [route("/")]}}, "replay")])
def test_a_bad_scenario_names_the_field(any_site, fields, field):
    error = any_site.error("true", **fields)
    assert (error["code"], error["details"]["field"]) == ("invalid_request", field)
    assert "s3cr3t" not in json.dumps(error)


def test_a_program_that_cannot_start_says_why(site):
    missing = site.error(executable=site.programs / "missing")
    assert missing["code"] == "invalid_request" and "missing\": No such file" in missing["message"]
    script = site.program("script", "")
    script.write_text("#!/no/such/interpreter\n")
    assert "interpreter" in site.error(executable=script)["message"]
    script.chmod(0o644)
    assert "not an executable file" in site.error(executable=script)["message"]
    assert not list(site.temporary.iterdir())
