@0xe5b27c41a90d6f38;
# One run of a program under observation. Times are milliseconds since it was launched.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");

using Failure = import "worker.capnp".Failure;

enum CaptureNetwork { none @0; loopback @1; host @2; }

struct CapturePlan {
  # The sandbox is built before the worker confines itself, so this arrives at launch, in a memory
  # file. ipc/capture_launch.h lists the descriptors that come with it.
  executable @0 :Path;
  arguments @1 :List(Text);
  environment @2 :List(Variable);
  workingDirectory @3 :Path;     # null to start in the private TMPDIR
  roots @4 :List(Path);
  executableRoots @5 :List(Text);
  hiddenPaths @6 :List(Text);    # never shown merely for lying beneath a readable folder
  temporaryFolder @7 :Text;      # where the private root goes on a host without namespaces
  network @8 :CaptureNetwork;
  acceptsNoNetwork @9 :Bool;     # in place of a loopback that this host cannot make private
  columns @10 :UInt16;
  rows @11 :UInt16;
  checkpoints @12 :List(Checkpoint);
  shims @13 :List(Shim);
  events @14 :List(Event);
  timeoutMs @15 :UInt32;
  idleTimeoutMs @16 :UInt32;
  settleMs @17 :UInt32;
  limits @18 :Limits;
  normalization @19 :Normalization;
  replay @20 :Replay;
  recordsAttempts @21 :Bool;
  packageRoot @22 :Text;         # where this version lies, if the scenario says
  inputs @23 :List(Text);        # canonical, and only readable
  homeFiles @24 :List(Variable); # by path within HOME
  findsPrograms @25 :Bool;       # PATH ends with the executable roots and the system's folders
  recordsLookups @26 :Bool;

  struct Path { written @0 :Text; canonical @1 :Text; }
  struct Variable { name @0 :Text; value @1 :Text; }

  struct Checkpoint {
    name @0 :Text;
    union {
      atMs @1 :UInt32;
      literal :group { value @2 :Data; occurrence @3 :UInt32; }
      rootExit @4 :Void;
      settled @5 :Void;
    }
  }

  struct Shim {
    name @0 :Text;
    routes @1 :List(Route);

    struct Route {
      arguments @0 :List(Text);
      outputs @1 :List(Output);
      exitCode @2 :UInt8;
      signal @3 :UInt8;  # 0 to exit
      maxCalls @4 :UInt32;
    }
    struct Output { atMs @0 :UInt32; descriptor @1 :UInt8; data @2 :Data; }
  }

  struct Event {
    atMs @0 :UInt32;
    union {
      input @1 :Data;
      resize :group { columns @2 :UInt16; rows @3 :UInt16; }
      signal @4 :UInt8;
    }
  }

  struct Limits {
    outputBytes @0 :UInt32;
    frames @1 :UInt32;
    files @2 :UInt32;
    fileBytes @3 :UInt32;
    processes @4 :UInt32;
    protocolEvents @5 :UInt32;
    protocolBodyBytes @6 :UInt32;
    connections @7 :UInt32;
    filesystemDepth @8 :UInt32;
    memoryBytes @9 :UInt64;
  }

  struct Normalization {
    paths @0 :Bool;
    pids @1 :Bool;
    ports @2 :Bool;
    patterns @3 :List(Pattern);
    secrets @4 :List(Data);

    struct Pattern { pattern @0 :Data; replacement @1 :Data; }
  }

  struct Replay {
    http @0 :List(Route);
    scripts @1 :List(Script);  # one for each WebSocket connection
    repeatsScript @2 :Bool;    # the only script serves every connection

    struct Route {
      method @0 :Text;
      path @1 :Text;
      status @2 :UInt16;
      body @3 :Data;
      requestHeaders @4 :List(Variable);
      requestBody @5 :Data;  # null matches any
      responseHeaders @6 :List(Variable);
      delayMs @7 :UInt32;
      disconnect @8 :Bool;
      maxCalls @9 :UInt32;
    }
    struct Script { messages @0 :List(Message); disconnectAfter @1 :Bool; }
    struct Message { data @0 :Data; delayMs @1 :UInt32; }
  }
}

struct Frame { atMs @0 :UInt32; data @1 :Data; }

struct ProtocolLog {
  events @0 :List(Event);
  truncated @1 :Bool;

  struct Event {
    atMs @0 :UInt32;
    direction @1 :Direction;  # the first two are HTTP, the others WebSocket
    method @2 :Data;
    path @3 :Data;
    data @4 :Data;
    outcome @5 :Outcome;
    request @6 :Data;  # query, headers and body; in an Observation, their digest
  }
  enum Direction { request @0; response @1; received @2; sent @3; }
  enum Outcome { matched @0; unmatched @1; scriptExhausted @2; disconnected @3; }
}

struct Observation {
  # All text is already redacted and normalized.
  executableSha256 @0 :Data;
  executableChanged @1 :Bool;     # while it ran
  network @2 :CaptureNetwork;     # the one in force
  namespaceRefusal @3 :Text;      # why there were none
  frames @4 :List(Frame);
  outputSha256 @5 :Data;          # of the frames' bytes, which need not be UTF-8
  interactions @6 :List(Interaction);  # one for each event of the plan
  ending @7 :Ending;
  quiesced @8 :Bool;
  settlementMs @9 :UInt32;
  processes @10 :List(Process);   # the root first, and parents before their children
  snapshots @11 :List(Snapshot);
  shimCalls @12 :List(ShimCall);
  protocol @13 :ProtocolLog;      # null if the replay server failed
  attempts @14 :List(Attempt);
  limitsHit @15 :List(Limit);
  privateFiles @16 :Snapshot;     # what was left in HOME and the temporary folders
  accesses @17 :List(Attempt);
  lacksAccesses @18 :Bool;
  printedSecrets @19 :List(UInt32);  # places in the plan's list
  inputIsNotOverlaid @20 :Bool;   # so the program could make no Unix socket

  enum Ending { exited @0; timeout @1; idleTimeout @2; processLimit @3; memoryLimit @4; }
  enum Limit { outputBytes @0; frames @1; processes @2; shimCalls @3; attempts @4; }

  struct Interaction {
    atMs @0 :UInt32;
    outcome @1 :Outcome;
    input @2 :Data;
    framesBefore @3 :UInt32;

    enum Outcome { dispatched @0; targetExited @1; failed @2; }
  }

  struct Process {
    # Ids are the kernel's, but for `parent`, which counts from 1 in this list; 0 is the tracer.
    atMs @0 :UInt32;
    pid @1 :Int32;
    parent @2 :UInt32;
    group @3 :Int32;
    session @4 :Int32;
    executions @5 :List(Execution);
    multithreaded @6 :Bool;
    endedAtMs @7 :UInt32;
    exitCode @8 :UInt8;
    signal @9 :UInt8;
    endedByCapture @10 :Bool;
  }
  struct Execution { atMs @0 :UInt32; executable @1 :Data; arguments @2 :List(Data); }

  struct Snapshot { name @0 :Text; atMs @1 :UInt32; files @2 :List(File); truncated @3 :Bool; }
  struct File {
    path @0 :Data;
    mode @1 :UInt32;
    size @2 :UInt64;
    sha256 @3 :Data;
    linkTarget @4 :Data;
  }

  struct ShimCall {
    atMs @0 :UInt32;
    shim @1 :UInt32;
    route @2 :Int32;  # negative if none matched
    exhausted @3 :Bool;
    arguments @4 :List(Data);
    workingDirectory @5 :Data;
  }

  struct Attempt {
    atMs @0 :UInt32;
    kind @1 :Kind;
    operation @2 :Data;
    target @3 :Data;
    result @4 :Data;
    count @5 :UInt32;

    enum Kind { network @0; file @1; call @2; }
  }
}

interface Capture {
  run @0 () -> (observation :Observation, failure :Failure);
  # Answers only once everything that the run owned is gone, or says what is not.

  leave @1 () -> ();
  # Never answers: the worker's processes end and reap one another.
}

struct Screen {
  atMs @0 :UInt32;
  columns @1 :UInt16;
  rows @2 :UInt16;
  cursorX @3 :UInt16;
  cursorY @4 :UInt16;
  alternate @5 :Bool;
  lines @6 :List(Data);
  redraw @7 :Data;  # escape text
}

struct TerminalRecording {
  columns @0 :UInt16;
  rows @1 :UInt16;
  scrollback @2 :UInt32;
  steps @3 :List(Step);
  secrets @4 :List(Data);  # cursor movement can assemble on screen what no frame held whole
  maxScreens @5 :UInt32;
  maxBytes @6 :UInt32;

  struct Step {
    atMs @0 :UInt32;
    union {
      output @1 :Data;
      resize :group { columns @2 :UInt16; rows @3 :UInt16; }
    }
  }
}

interface Terminal {
  render @0 (recording :TerminalRecording) -> (screens :List(Screen), failure :Failure);
  # One screen for each step, thinned evenly to fit the limits. The last is always there.
}
