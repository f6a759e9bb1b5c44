@0xb7e2f4a19c3d6508;
# The content worker: says what two packages run, and how two versions of one file differ.
# ipc/content.h describes each field, and its enumerations travel as their numbers.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");

using Worker = import "worker.capnp";

interface Content {
  compare @0 (question :Question, left :Source, right :Source) -> (report :Report, failure :Worker.Failure);
  # An added file has no `left`.

  addRenames @1 (renames :List(Rename)) -> (failure :Worker.Failure);
  # They hold for every later comparison.

  addFiles @2 (files :List(File)) -> (failure :Worker.Failure);
  survey @3 () -> (uses :List(Use), oldAbilities :List(UInt8), failure :Worker.Failure);
  # Of the files added so far, in their order.

  profile @4 (files :List(Profiled), mostSigns :UInt32) -> (profiles :List(Profile), failure :Worker.Failure);
  # ipc/profile.h describes the answer.

  decodeAndroid @5 (file :Source, table :Source, offset :UInt64, length :UInt64)
      -> (isDecoded :Bool, text :Data, size :UInt64, damage :Data, failure :Worker.Failure);
  # A range of the text that binary XML or resources.arsc stands for. `table` may be absent or empty.

  components @6 (packageName :Data) -> (components :Components, failure :Worker.Failure);
  # In place of `survey`, for the files of one package. ipc/components.h describes the answer.

  struct Components {
    list @0 :List(Component);
    unread @1 :List(Unread);

    struct Component {
      purl @0 :Data;
      name @1 :Data;
      version @2 :Data;
      requirement @3 :Data;
      license @4 :Data;
      presence @5 :UInt8;
      testimonies @6 :List(Testimony);
      testimonyCount @7 :UInt32;
    }

    struct Testimony {
      file @0 :UInt32;
      witness @1 :UInt8;
    }

    struct Unread {
      file @0 :UInt32;
      reason @1 :Data;
    }
  }

  struct Profiled {
    question @0 :Question;
    bytes @1 :Source;
  }

  struct Profile {
    report @0 :Report;
    signs @1 :List(Sign);
    language @2 :Data;
    gist @3 :Data;
    isMasquerade @4 :Bool;
    startsNothing @5 :Bool;
    identity @6 :Identity;
    damage @7 :Data;
    isObject @8 :Bool;
  }

  struct Sign {
    topic @0 :UInt8;
    line @1 :UInt32;
    function @2 :Data;
    text @3 :Data;
    host @4 :Data;
    more @5 :UInt32;
  }

  struct Identity {
    ecosystem @0 :Data;
    name @1 :Data;
    version @2 :Data;
    description @3 :Data;
    license @4 :Data;
  }

  struct File {
    path @0 :Data;
    isNew @1 :Bool;
    isProgram @2 :Bool;
    linkTarget @3 :Data;
    bytes @4 :Source;  # absent if they were not fetched
    isRecord @5 :Bool;
  }

  struct Use {
    role @0 :UInt8;
    runs @1 :UInt8;
    read @2 :UInt8;
    via @3 :Int32 = -1;
    isManifest @4 :Bool;
    isDisguised @5 :Bool;
    shadows @6 :Bool;
    isGuess @7 :Bool;
    tasks @8 :List(Task);
  }

  struct Task {
    name @0 :Data;
    trigger @1 :UInt8;
  }

  struct Rename {
    before @0 :Data;
    after @1 :Data;
  }

  struct Source {
    # A range of a lent file. The worker keeps the file, so one slot serves a whole batch.
    slot @0 :UInt32;
    offset @1 :UInt64;
    length @2 :UInt64;
  }

  struct Question {
    path @0 :Data;
    use @1 :Use;
    versions @2 :List(VersionChange);
    detailBytes @3 :UInt32;
    quotesNoise @4 :Bool;
    isNewlyUsed @5 :Bool;
  }

  struct VersionChange {
    package @0 :Data;
    before @1 :Data;
    after @2 :Data;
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
    versions @9 :List(VersionChange);
  }

  struct Hunk {
    oldLine @0 :UInt32;
    newLine @1 :UInt32;
    heading @2 :Data;
    lines @3 :List(Data);
    omittedLines @4 :UInt32;
    interest @5 :UInt8;
    focus @6 :UInt32;
    editKind @7 :UInt8;
    weight @8 :UInt16;
  }

  struct Observation {
    topic @0 :UInt8;
    values @1 :List(Data);
    total @2 :UInt32;
  }
}
