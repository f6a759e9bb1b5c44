"""What a captured program cannot do, and that nothing of it is left.

Probes aim only at the test's own fixtures.
"""
import contextlib
import errno
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from capture_site import (PYTHON, TOOL, Site, attempts_of, on_each_tier, on_this_host,  # noqa: F401
                          output_of, processes_with, require_namespaces)
from harness import wait_until

TRY = """
import os, socket, sys
def attempt(name, action):
    try:
        action()
        print(name, "done")
    except OSError:
        print(name, "refused")
"""


@pytest.fixture
def bystander():
    process = subprocess.Popen(["sleep", "300"])
    yield process
    process.kill()
    process.wait()


def test_evidence_names_the_tier(site):
    record = site.run("grep -E '^(Cap(Eff|Prm)|NoNewPrivs|Seccomp):' /proc/self/status; echo /proc/self/fd/*")
    assert record["sandbox"]["tier"] == site.tier
    assert output_of(record).split() == [
        "CapPrm:", "0" * 16, "CapEff:", "0" * 16, "NoNewPrivs:", "1", "Seccomp:", "2",
        *(f"/proc/self/fd/{number}" for number in range(4))]  # the last is the shell's, on that folder


def test_a_host_that_fails_half_way_gets_the_tracing_tier(rea, build, tmp_path):
    site = Site(rea, build, tmp_path, "mounts")
    assert site.run("true")["sandbox"]["tier"] == "tracing"
    refusal = site.error("true", network_access="loopback")
    assert refusal["code"] == "capability_unavailable" and "user namespaces" in refusal["message"]


def test_namespaces_confine_without_landlock(rea, build, tmp_path):
    require_namespaces()
    site = Site(rea, build, tmp_path, "landlock")
    (site.outside / "secret").write_text("classified")
    record = site.run(f"cat {site.outside}/secret; echo x > {site.programs}/new; cat /proc/1/fd/4; echo end")
    assert "landlock" not in record["sandbox"]["layers"]
    assert "classified" not in output_of(record) and "Permission denied\nend" in output_of(record)
    assert not list(site.programs.iterdir())


@pytest.mark.parametrize("lacking", ["namespaces,landlock", "namespaces,ptrace", "ptrace"])
def test_a_host_that_cannot_confine_runs_nothing(rea, build, tmp_path, lacking):
    site = Site(rea, build, tmp_path, lacking)
    assert site.error("touch ran")["code"] == "capability_unavailable"
    assert not list(site.work.iterdir()) and not list(site.temporary.iterdir())


def test_an_omitted_network_is_the_most_that_policy_and_host_allow(site):
    assert site.run("true", network_access=None)["sandbox"]["network"] == "host"
    closed = site.rea.mcp(REA_PROCESS_ALLOW_EXTERNAL_NETWORK=None)
    record = closed.ok(TOOL, **site.scenario("true", network_access=None))["normalized_result"]
    expected = "loopback" if site.tier == "namespaces" else "none"
    assert record["manifest"]["scenario"]["network_access"] == expected
    assert closed.error(TOOL, **site.scenario("true", network_access="host"))["code"] == "permission_required"


def test_only_declared_files_can_be_read_or_changed(site):
    actions = {
        "read": "open(path).read()", "write": "open(path, 'a').write('x')", "create": "open(path + '2', 'w')",
        "list": "os.listdir(os.path.dirname(path))", "chmod": "os.chmod(path, 0o666)",
        "touch": "os.utime(path, (1, 1))", "truncate": "os.truncate(path, 0)",
        "through-link": "(os.symlink(path, 'link'), os.chmod('link', 0o600), open('link').read())",
        "hard-link": "os.link(path, 'hard')", "remove": "os.unlink(path)"}
    source = TRY + "".join(f"attempt({name!r}, lambda: {action})\n" for name, action in actions.items())
    for folder in (site.outside, site.rea.home, site.state):
        (folder / "file").write_text("content")

    for folder, outcome in ((site.outside, "refused"), (site.rea.home, "refused"), (site.state, "done")):
        target = folder / "file"
        before = target.stat()
        record = site.python(f"path = {str(target)!r}\n{source}", filesystem_roots=[site.state])
        (site.work / "link").unlink()
        results = dict(line.split() for line in output_of(record).splitlines())
        if outcome == "done":
            del results["hard-link"]  # mounts forbid it between any two roots
        else:
            assert (target.stat().st_ctime_ns, target.read_text()) == (before.st_ctime_ns, "content")
            assert ("file", "open", str(target)) in attempts_of(record)
        assert set(results.values()) == {outcome}, results


def test_an_executable_root_is_readable_but_not_writable_and_hides_reas_files(site):
    (site.programs / "data").write_text("shared\n")
    policy = site.programs / "policy.toml"
    policy.write_text("# private\n")
    policy.chmod(0o600)
    client = site.rea.mcp(REA_POLICY_FILE=policy)
    script = f"cd {site.programs}; exec 2>/dev/null; cat data policy.toml; echo x >> data; chmod 777 data"
    assert output_of(client.ok(TOOL, **site.scenario(script))["normalized_result"]) == "shared\n"
    assert (site.programs / "data").read_text() == "shared\n"
    assert not os.access(site.programs / "data", os.X_OK)

    refusal = client.error(TOOL, **site.scenario("true", filesystem_roots=[site.programs]))
    assert "policy.toml" in refusal["message"] and refusal["details"]["field"] == "filesystem_roots[0]"


def test_a_program_that_the_system_lacks_is_missing_and_not_refused(site):
    record = site.run("exec 2>/dev/null; /bin/no-such-program; /usr/bin/no-such-program; cat /etc/shadow")
    targets = [attempt["target"] for attempt in record["attempts"]]
    assert "/etc/shadow" in targets and not [target for target in targets if "no-such" in target]


def test_a_home_inside_an_executable_root_stays_hidden(site):
    project = site.programs / "home/project"
    project.mkdir(parents=True)
    (project.parent / "key").write_text("private\n")
    (project / "notes").write_text("declared\n")
    scenario = site.scenario("cat notes ../key 2>/dev/null", working_directory=project)
    evidence = site.rea.mcp(HOME=project.parent).ok(TOOL, **scenario)
    assert output_of(evidence["normalized_result"]) == "declared\n"


def test_home_and_the_temporary_folder_are_private_and_removed(site):
    record = site.run("echo a > ~/a; cd $TMPDIR; mkdir -p $(seq -s/ 300); mkdir shut; touch shut/x; "
                      f"chmod 0 shut; ln -s {site.work} out; touch out/kept; ls ~; echo $HOME")
    assert output_of(record) == "a\n<temporary-root>/home\n"
    assert not list(site.temporary.iterdir()) and (site.work / "kept").exists()


@pytest.mark.parametrize("network", ["none", "loopback", "host"])
def test_a_listener_outside_is_reached_only_with_the_hosts_network(site, network):
    if network == "loopback" and site.tier == "tracing":
        assert site.error("true", network_access=network)["code"] == "capability_unavailable"
        return
    with (socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp,
          socket.socket(socket.AF_UNIX) as local, socket.socket(socket.AF_UNIX) as abstract):
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        for listener, name in ((local, f"{site.rea.settings['REA_CONTROL_FOLDER']}/test"),
                               (abstract, "\0" + site.marker())):
            listener.bind(name)
            listener.listen()
        record = site.python(TRY + f"""
attempt("tcp", lambda: socket.socket().connect({tcp.getsockname()}))
attempt("file", lambda: socket.socket(socket.AF_UNIX).connect({local.getsockname()!r}))
attempt("abstract", lambda: socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r}))
attempt("udp", lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", {udp.getsockname()}))
""", network_access=network, normalization={"ports": False})
        tcp_outcome = "done" if network == "host" else "refused"
        assert output_of(record).startswith(f"tcp {tcp_outcome}\nfile refused\nabstract refused\n")
        assert ("network", "connect", "%s:%d" % tcp.getsockname()) in attempts_of(record)
        if network != "host":
            with pytest.raises(BlockingIOError):
                udp.recv(1)


def test_outsiders_cannot_be_signalled_or_slowed(site, bystander):
    record = site.python(TRY + f"""
import fcntl, resource
pid = {bystander.pid}
attempt("kill", lambda: os.kill(pid, 15))
attempt("pidfd", lambda: os.pidfd_open(pid))
attempt("owner", lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid))
attempt("limit", lambda: resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, 3)))
attempt("nice", lambda: os.setpriority(os.PRIO_PROCESS, pid, 19))
attempt("environment", lambda: open(f"/proc/{{pid}}/environ").read())
attempt("tracer", lambda: os.kill(os.getppid(), 0))
attempt("itself", lambda: os.kill(os.getpid(), 0))
""")
    assert output_of(record).split()[1::2] == ["refused"] * 7 + ["done"]
    assert bystander.poll() is None
    assert ("call", "kill", "a process outside the capture") in attempts_of(record)


def test_the_program_cannot_leave_its_tracer(site):
    record = site.python("""
import ctypes, os, signal
libc = ctypes.CDLL(None, use_errno=True)
clone, untraced, new_user = {"x86_64": 56, "aarch64": 220}[os.uname().machine], 0x800000, 0x10000000
if libc.syscall(clone, untraced | signal.SIGCHLD, 0, 0, 0, 0) == 0:
    os._exit(0)
print(ctypes.get_errno(), libc.unshare(new_user), libc.ptrace(0, 0, 0, 0))""")
    assert output_of(record) == f"{errno.EPERM} -1 -1\n"
    assert {("call", "clone", ""), ("call", "ptrace", "")} <= attempts_of(record)


def test_switching_attempts_off_keeps_the_sandbox(site):
    (site.outside / "secret").write_text("classified")
    record = site.run(f"cat {site.outside}/secret; unshare --user true", record_attempts=False)
    assert record["attempts"] is None and record["exit"]["code"] == 1
    assert "classified" not in output_of(record)


def test_a_daemon_is_gone_afterwards_and_a_bystander_is_not(site, bystander):
    marker = site.marker()
    daemon = f"env -i setsid sh -c ': > started; exec /bin/sleep {marker}' </dev/null >/dev/null 2>&1"
    record = site.run(f"( {daemon} & ); until [ -e started ]; do sleep 0.01; done")
    assert record["settlement"]["state"] == "alive_at_deadline"
    assert record["settlement"]["cleanup_outcome"] == "cleaned"
    [killed] = [row for row in record["process_samples"] if row["exit"]["by_capture"]]
    assert killed["session_id"] == killed["pid"]
    assert not processes_with(marker) and bystander.poll() is None


def test_a_runaway_forker_is_contained(site, bystander):
    # It doubles nine times and stops by itself, so that a failure here cannot hurt the host.
    marker = site.marker()
    script = f"f() {{ [ $1 = 9 ] && exec sleep {marker}; f $(($1+1)) & f $(($1+1)) & wait; }}; f 0"
    record = site.run(script, limits={"processes": 150})
    assert record["exit"] == {"code": None, "signal": 9, "reason": "process_limit"} and record["truncated"]
    assert not processes_with(marker) and bystander.poll() is None


def test_children_that_are_never_waited_for_count_against_the_limit(site):
    source = "import os, time\nfor _ in range(300): os.fork() or os._exit(0)\ntime.sleep(60)"
    assert site.python(source, limits={"processes": 130})["exit"]["reason"] == "process_limit"


def test_memory_is_bounded_for_each_process_and_in_all(site):
    limits = {"memory_bytes": 64 << 20}
    assert "MemoryError" in output_of(site.python("b'x' * (100 << 20)", limits=limits))
    record = site.python("import os, time\nos.fork()\nheld = b'x' * (40 << 20)\ntime.sleep(60)",
                         limits=limits)
    assert record["exit"]["reason"] == "memory_limit" and record["truncated"]


@pytest.mark.parametrize("segments,detach,reason", [(3, True, "memory_limit"), (1, False, "exited")])
def test_system_v_memory_counts_once_attached_or_not(rea, build, tmp_path, segments, detach, reason):
    require_namespaces()
    record = Site(rea, build, tmp_path).python(f"""
import ctypes, time
libc, size = ctypes.CDLL(None), 40 << 20
libc.shmat.restype = ctypes.c_void_p
for _ in range({segments}):
    address = ctypes.c_void_p(libc.shmat(libc.shmget(0, size, 0o600), None, 0))
    ctypes.memset(address, 1, size)
    libc.shmdt(address) if {detach} else time.sleep(0.3)""", limits={"memory_bytes": 64 << 20})
    assert record["exit"]["reason"] == reason


def test_a_process_whose_leader_has_ended_is_killed(site):
    record = site.python("""
import ctypes, os, threading, time
ready, done = os.pipe()
if os.fork() == 0:
    os.setsid()
    threading.Thread(target=lambda: (time.sleep(0.05), os.write(done, b"x"), time.sleep(60))).start()
    ctypes.CDLL(None).syscall({"x86_64": 60, "aarch64": 93}[os.uname().machine], 0)
os.read(ready, 1)""")
    assert record["settlement"]["cleanup_outcome"] == "cleaned"


def lingering(site):
    """A program that makes a private file, a daemon and then `started`, and the daemon's marker."""
    marker = site.marker()
    script = f"touch ~/x; setsid sh -c 'touch started; exec sleep {marker}' & exec sleep {marker}"
    return site.scenario(script), marker


def assert_nothing_left(site, marker):
    assert not processes_with(marker) and not list(site.temporary.iterdir())


@pytest.mark.parametrize("deadline,reason", [("timeout_ms", "timeout"), ("idle_timeout_ms", "idle_timeout")])
def test_cleanup_after_a_deadline(site, deadline, reason):
    scenario, marker = lingering(site)
    record = site.run(**scenario | {deadline: 200})
    assert record["exit"] == {"code": None, "signal": 9, "reason": reason}
    assert_nothing_left(site, marker)


def test_cleanup_after_cancellation(site):
    scenario, marker = lingering(site)
    call = site.client.start_call(TOOL, scenario)
    wait_until((site.work / "started").exists)
    site.client.cancel(call)
    wait_until(lambda: not processes_with(marker) and not list(site.temporary.iterdir()))
    assert site.run("exit 3")["exit"]["code"] == 3


def test_cleanup_after_sigint(site):
    scenario, marker = lingering(site)
    command = site.rea.start("capture-process", site.file(**scenario))
    wait_until((site.work / "started").exists)
    command.send_signal(signal.SIGINT)
    error = json.loads(command.communicate()[0])
    assert error["details"] == {"operation": "process_capture", "cleanup": "complete"}
    assert command.returncode == 130
    assert_nothing_left(site, marker)


def test_cleanup_after_the_broker_is_killed(site):
    scenario, marker = lingering(site)
    command = site.rea.start("capture-process", site.file(**scenario))
    wait_until((site.work / "started").exists)
    command.kill()
    wait_until(lambda: not processes_with(marker) and not list(site.temporary.iterdir()))


def test_a_private_folder_that_cannot_be_removed_is_reported(rea, build, tmp_path):
    site = Site(rea, build, tmp_path, "namespaces")
    call = site.client.start_call(TOOL, site.scenario("touch started; until [ -e go ]; do sleep 0.01; done"))
    wait_until((site.work / "started").exists)
    site.temporary.chmod(0o500)
    (site.work / "go").touch()
    error = site.client.wait(call)["result"]["structuredContent"]["error"]
    site.temporary.chmod(0o700)
    assert error["code"] == "cleanup_incomplete"
    assert error["details"] == {"cleanup": "incomplete", "resources": ["temporary_root"]}


def test_capture_is_off_by_default_and_needs_approval(any_site):
    scenario = any_site.scenario("touch ran")
    off = any_site.rea.mcp(REA_PROCESS_CAPTURE_ENABLED=None)
    assert off.error(TOOL, **scenario)["code"] == "permission_required"
    assert any_site.error("touch ran", approved=False)["details"]["field"] == "approved"
    assert any_site.error("touch ran", environment={"LD_PRELOAD": "x"})["code"] == "permission_required"
    stranger = any_site.program("stranger", "touch ran", any_site.outside)
    assert any_site.error(executable=stranger)["code"] == "permission_required"
    assert not list(any_site.work.iterdir())


def test_folders_are_not_made_without_end(site):
    record = site.python("""
import errno, os
os.chdir(os.environ["TMPDIR"])
try:
    for depth in range(5000):
        os.mkdir("d")
        os.chdir("d")
except OSError as error:
    print(errno.errorcode[error.errno], os.getcwd().count("/"))
""")
    assert output_of(record) == "ENAMETOOLONG 512\n"
    assert "mkdir" in {operation for _, operation, _ in attempts_of(record)}


def test_folders_that_were_moved_into_each_other_are_removed(rea, build, tmp_path):
    site = Site(rea, build, tmp_path, "namespaces")
    record = site.python("""
import os
os.chdir(os.environ["TMPDIR"])
os.mkdir("0")
for depth in range(300):
    os.mkdir(str(depth + 1))
    os.rename(str(depth), f"{depth + 1}/d")
""", record_attempts=False)
    assert record["exit"]["code"] == 0 and not list(site.temporary.iterdir())


REACH = TRY + """
def unix(kind=socket.SOCK_STREAM): return socket.socket(socket.AF_UNIX, kind)
os.chdir(sys.argv[1])
print(open("notes").read())
open(sys.argv[2] + "/started", "w").close()
while not os.path.exists(sys.argv[2] + "/listening"): os.sched_yield()
for name in ("early", "late", "unlisted/early"):
    attempt(name, lambda: unix().connect(name))
attempt("datagram", lambda: unix(socket.SOCK_DGRAM).sendto(b"x", "datagram"))
os.chdir(sys.argv[2])
attempt("declared", lambda: unix().connect("declared"))
"""


def sockets_reached(site, folder):
    """Of those that the test binds in `folder`, an input, and in the working directory."""
    (folder / "unlisted").mkdir(parents=True)
    (folder / "notes").write_text("shown")
    with contextlib.ExitStack() as servers:
        def listen(path, kind=socket.SOCK_STREAM):
            server = servers.enter_context(socket.socket(socket.AF_UNIX, kind))
            with contextlib.chdir(path.parent):  # an address is at most 108 bytes
                server.bind(path.name)
            if kind == socket.SOCK_STREAM:
                server.listen()

        for path in (folder / "early", folder / "unlisted/early", site.work / "declared"):
            listen(path)
        (folder / "unlisted").chmod(0o111)
        servers.callback((folder / "unlisted").chmod, 0o755)
        call = site.client.start_call(TOOL, site.scenario(
            executable=PYTHON, arguments=["-ISc", REACH, folder, site.work], read_only_inputs=[folder]))
        wait_until((site.work / "started").exists)
        listen(folder / "late")
        listen(folder / "datagram", socket.SOCK_DGRAM)
        (site.work / "listening").touch()
        record = site.client.wait(call)["result"]["structuredContent"]["result"]["normalized_result"]
    notes, *results = output_of(record).splitlines()
    assert notes == "shown" and len(results) == 5 and record["sandbox"]["tier"] == site.tier
    reached = [result.split()[0] for result in results if result.endswith("done")]
    assert ("no Unix sockets" in " ".join(record["limitations"])) == (reached == [])
    return reached


@pytest.mark.parametrize("parent", ["outside", "programs"])
def test_no_socket_in_a_read_only_input_can_be_reached(site, parent):
    assert sockets_reached(site, site.folder / parent / "in") == ["declared"] * (site.tier == "namespaces")


def test_an_input_that_holds_a_mount_costs_the_program_its_unix_sockets(rea, build, tmp_path):
    require_namespaces()
    site = Site(rea, build, tmp_path)
    (mount := site.outside / "in/mount").mkdir(parents=True)
    rea.executable = site.program("rea", f"""exec unshare --map-root-user --mount sh -c \\
        'mount -t tmpfs none {mount} && exec {rea.executable} "$@"' - "$@" """, tmp_path)
    assert sockets_reached(site, mount.parent) == []


def test_an_input_is_all_on_one_device(site):
    (folder := site.outside / "in/inner").mkdir(parents=True)
    (folder / "notes").write_text("shown")
    record = site.run(f"du -xa {folder.parent} | wc -l", read_only_inputs=[folder.parent])
    assert output_of(record) == "3\n"


def test_an_input_may_hold_the_executable_and_the_working_directory(site):
    folder = site.programs / "in"
    (folder / "work").mkdir(parents=True)
    shell = shutil.copy("/bin/sh", folder)
    site.program("greet", "echo hello", folder)
    record = site.run("../greet > out; touch ../beside", executable=shell, read_only_inputs=[folder],
                      working_directory=folder / "work")
    assert record["exit"]["code"] == 1 and not (folder / "beside").exists()
    assert (folder / "work/out").read_text() == "hello\n"
