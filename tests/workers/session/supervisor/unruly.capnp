@0xb47c1e9a30d6f258;
# A worker that misbehaves on request.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");
using import "/ipc/worker.capnp".Failure;

interface Unruly {
  act @0 (how :Act, slot :UInt32) -> (text :Text, failure :Failure);

  enum Act {
    behave @0;
    readLentFile @1;
    describeProcess @2;
    reportFailure @3;
    forgeDenial @4;
    crash @5;
    abort @6;
    hang @7;
    answerLate @8;
    openSocket @9;
    sendGarbage @10;
    sendWrongType @11;
    spin @12;
    compute @13;
  }
}
