@0xc48f1b6e92d7a305;
# All that the session can ask of the broker. Each request gets one reply on its channel; descriptors
# travel beside a message. A handle names something that the broker holds until `release`.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");

using Worker = import "worker.capnp";

struct Scope {
  capability @0 :UInt8;
  roots @1 :List(Text);
  executables @2 :List(Text);
  environmentNames @3 :List(Text);
  network @4 :UInt8;
  mount @5 :Bool;
}

struct ScopeRequest {
  scope @0 :Scope;
  isCreatable @1 :Bool;
  identity @2 :Text;
  revealsContent @3 :Bool;
  typedAtTerminal @4 :Bool;
}

struct PermitId {
  call @0 :UInt32;   # a handle
  index @1 :UInt32;  # among that call's permits
  root @2 :UInt32;   # among that permit's roots
}

struct Variable { name @0 :Text; value @1 :Text; }

struct BrokerRequest {
  union {
    begin @0 :Begin;
    inquire @1 :Inquire;
    authorize @2 :Authorize;
    consent @3 :Consent;
    narrow @4 :Narrow;
    open @5 :Open;
    create @6 :Create;
    write @7 :Write;
    commit @8 :Commit;
    launch @9 :Launch;
    stop @10 :Stop;
    publish @11 :Publish;
    release @12 :Release;
  }

  struct Begin { servesMcp @0 :Bool; }

  struct Inquire {
    union {
      settings @0 :Void;
      lackOfGrant @1 :UInt8;       # for this capability -> text, empty if a grant is live
      recordAndContinue @2 :Void;  # -> text: how to turn it on; flag: whether that needs a restart
      isThisProgram @3 :Text;      # -> flag
      swiftDemangle @4 :Void;      # -> flag
      changeStamp :group { permit @5 :PermitId; maxEntries @6 :UInt64; maxDepth @7 :UInt32; }  # -> text
    }
  }

  struct Authorize {
    # -> handle of a call, permits
    requests @0 :List(ScopeRequest);
    operation @1 :Text;
    client @2 :Text;
    isNested @3 :Bool;
    onlyReserves @4 :Bool;  # decides nothing, but lets a command ask for these later
  }

  struct Consent {
    requests @0 :List(ScopeRequest);
    isForSession @1 :Bool;
    isRenounced @2 :Bool;  # for good: this client cannot ask its user
  }

  struct Narrow { permit @0 :PermitId; path @1 :Text; }  # -> permits, empty if the path lies outside

  struct Open {
    # -> a descriptor, read-only
    permit @0 :PermitId;
    what @1 :What;
    enum What {
      root @0;
      rootIfPresent @1;
      companion @2;  # the .unpacked folder of an ASAR, if it has one
      scenario @3;   # the root, as instructions of the command's user
    }
  }

  struct Create {
    # -> handle. A folder takes a memory file with its files' names, each ended by NUL, and gives itself.
    permit @0 :PermitId;
    what @1 :What;
    enum What { file @0; folder @1; lock @2; }  # the handle of a lock that another holds is 0
  }

  struct Write { handle @0 :UInt32; bytes @1 :Data; }

  struct Commit { handle @0 :UInt32; replaces @1 :Bool; }  # puts a file in place, or makes a folder durable

  struct Launch {
    # -> handle, the worker's socket and a pidfd. The request's descriptors go to the worker.
    kind @0 :Text;
    arguments @1 :List(Text);
    permit @2 :PermitId;            # capture
    environment @3 :List(Variable); # capture; one without a value is inherited
    outputFolder @4 :UInt32;        # artifact
  }

  struct Stop { handle @0 :UInt32; kills @1 :Bool; }  # -> exit, or processorUse of one that is left running

  struct Publish {
    union {
      piece :group { id @0 :Text; size @1 :UInt64; offset @2 :UInt64; bytes @3 :Data; }  # -> number: its place
      startAfresh @4 :Void;  # -> the new, empty registry, read-only
    }
  }

  struct Release {
    # -> flag: whether all that was to go is gone
    handle @0 :UInt32;
    keeps @1 :Bool;       # a folder
    outcome @2 :Text;     # of a call, for the audit log
    evidenceId @3 :Text;
  }
}

struct BrokerReply {
  refusal @0 :Refusal;
  handle @1 :UInt32;
  flag @2 :Bool;
  number @3 :UInt64;
  text @4 :Text;
  permits @5 :List(Permit);
  settings @6 :Settings;
  exit @7 :Exit;
  processorUse @8 :ProcessorUse;

  struct Refusal {
    failure @0 :Worker.Failure;
    nestedDetails @1 :List(Text);  # the keys of those whose text is JSON
    restartRequired @2 :Bool;
    isDenial @3 :Bool;
    askable @4 :List(ScopeRequest);
  }

  struct Permit {
    index @0 :UInt32;
    scope @1 :Scope;
    environment @2 :List(Variable);  # those of its names that are set, so that their values can be redacted
  }

  struct Exit { bySignal @0 :Bool; number @1 :Int32; }

  struct ProcessorUse { nanoseconds @0 :Int64; runnableThreads @1 :UInt32; }

  struct Settings {
    hasEvidenceRoots @0 :Bool;
    referenceSecretPatterns @1 :List(Text);
    artifactIntegrityContinueEnabled @2 :Bool;
    processCaptureEnabled @3 :Bool;
    processAllowExternalNetwork @4 :Bool;
    analysisProvider @5 :UInt8;
    hasHopper @6 :Bool;
    hopperLauncherPath @7 :Text;
    hopperTargetPath @8 :Text;
    hopperTargetKind @9 :UInt8;
    hopperLoaderArgs @10 :List(Text);
    mcpToolset @11 :UInt8;
    mcpResourceLinks @12 :Bool;
    logLevel @13 :UInt8;
    buildCommit @14 :Text;
  }
}
