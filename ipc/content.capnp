@0xb7e2f4a19c3d6508;
# The content worker: says how two versions of one file differ. ipc/content.h describes each field,
# and its enumerations travel as their numbers.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");

using Worker = import "worker.capnp";

interface Content {
  compare @0 (question :Question, left :Source, right :Source) -> (report :Report, failure :Worker.Failure);
  # An added file has no `left`.

  struct Source {
    # A range of a lent file. The worker keeps the file, so one slot serves a whole batch.
    slot @0 :UInt32;
    offset @1 :UInt64;
    length @2 :UInt64;
  }

  struct Question {
    path @0 :Data;
    role @1 :UInt8;
    substitutions @2 :List(Substitution);
    detailBytes @3 :UInt32;
    quotesNoise @4 :Bool;
  }

  struct Substitution {
    before @0 :Data;
    after @1 :Data;
    noise @2 :UInt8;
  }

  struct Report {
    form @0 :UInt8;
    noise @1 :List(UInt8);
    addedLines @2 :UInt32;
    removedLines @3 :UInt32;
    hunkCount @4 :UInt32;
    hunks @5 :List(Hunk);
    changeDigest @6 :Data;
    observations @7 :List(Observation);
    caveats @8 :List(UInt8);
    packageName @9 :Data;
    versions @10 :List(Substitution);
    installCommands @11 :Data;
  }

  struct Hunk {
    oldLine @0 :UInt32;
    newLine @1 :UInt32;
    heading @2 :Data;
    lines @3 :List(Data);
    omittedLines @4 :UInt32;
    interest @5 :UInt8;
    focus @6 :UInt32;
  }

  struct Observation {
    topic @0 :UInt8;
    values @1 :List(Data);
    total @2 :UInt32;
  }
}
