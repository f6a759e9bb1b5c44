@0xe8b6f2a4c1d97305;
# An analysis engine in a worker. The structs mirror ipc/analysis.h and ipc/program_diff.h, which
# say what the fields mean. Text from a binary travels as Data, since it need not be UTF-8.

using Cxx = import "/capnp/c++.capnp";
using Failure = import "worker.capnp".Failure;
$Cxx.namespace("rea::wire::code");

interface Engine {
  open @0 (slot :UInt32, layout :Layout) -> (failure :Failure, documents :List(Document));
  # The documents of a second file are numbered on from those of the first.

  analyze @1 (document :UInt32) -> (failure :Failure, finished :Bool, done :UInt64, total :UInt64);
  # Starts the analysis unless it has begun, and waits a moment for it. Ask again until it has finished: every
  # method from here to `pseudocode` needs it.

  list @2 (document :UInt32, query :ListQuery) -> (failure :Failure, items :List(Item), total :UInt64);
  findName @3 (document :UInt32, name :Data) -> (failure :Failure, address :MaybeAddress, nearMatches :List(Data),
                                                namesakes :List(UInt64));
  locate @4 (document :UInt32, address :UInt64) -> (failure :Failure, location :Location);
  referencesTo @5 (document :UInt32, address :UInt64) -> (failure :Failure, sources :List(UInt64));
  procedure @6 (document :UInt32, address :UInt64, maxInstructions :UInt32, withAssembly :Bool)
      -> (failure :Failure, procedure :Procedure);
  annotate @7 (document :UInt32, kind :UInt8, address :UInt64, text :MaybeText) -> (failure :Failure, applied :Bool);
  linkage @8 (document :UInt32) -> (failure :Failure, linkage :Linkage);
  pseudocode @9 (document :UInt32, address :UInt64, form :UInt8, first :UInt64)
      -> (failure :Failure, page :Pseudocode, next :UInt64);
  # The lines from `first` on; `next` is 0 on the last page. It has no lines if there is no code at the address, and
  # fails with capability_unavailable if the document cannot be decompiled to that form.

  declaredLinkage @10 (document :UInt32) -> (failure :Failure, linkage :Linkage);
  # What the file's tables say, without stubs.

  compare @11 (document :UInt32, query :ComparisonQuery)
      -> (failure :Failure, finished :Bool, done :UInt64, total :UInt64);
  # Asked again and again, like `analyze`. It replaces the comparison of another document.
  changes @12 (document :UInt32, first :UInt64) -> (failure :Failure, page :DiffPage, next :UInt64);
  # Of the latest comparison. `next` is 0 on the last page.

  pseudocodeBatch @13 (document :UInt32, addresses :List(UInt64)) -> (failure :Failure, functions :List(Pseudocode));
  # The reading form of the function that holds each address, if the provider declares this. One without lines must be
  # asked for with `pseudocode`.
}

# An absent struct is an absent value.
struct MaybeAddress { value @0 :UInt64; }
struct MaybeText { value @0 :Data; }

struct PackedFile {
  path @0 :Data;
  offset @1 :UInt64;
  length @2 :UInt64;
  isContext @3 :Bool;
}

struct Layout {
  language @0 :Data;
  files @1 :List(PackedFile);
}

struct Item {
  address @0 :UInt64;
  text @1 :Data;
}

struct Region {
  name @0 :Data;
  start @1 :UInt64;
  end @2 :UInt64;
  hasPermissions @3 :Bool;
  read @4 :Bool;
  write @5 :Bool;
  execute @6 :Bool;
}

struct Segment {
  region @0 :Region;
  sections @1 :List(Region);
}

struct Document {
  name @0 :Data;
  architecture @1 :Data;
  entry @2 :UInt64;
  segments @3 :List(Segment);
  limitations @4 :List(Data);
  format @5 :Data;
  variant @6 :Data;
}

struct ListQuery {
  listing @0 :UInt8;
  address @1 :MaybeAddress;
  matching @2 :UInt8;
  pattern @3 :Data;
  caseSensitive @4 :Bool;
  offset @5 :UInt64;
  limit @6 :UInt32;
}

struct Location {
  isMapped @0 :Bool;
  objectStart @1 :UInt64;
  objectLength @2 :UInt64;
  name @3 :MaybeText;
  comment @4 :MaybeText;
  inlineComment @5 :MaybeText;
  procedure @6 :Item;
}

struct Reference {
  source @0 :UInt64;
  target @1 :UInt64;
  kind @2 :UInt8;
  sourceProcedure @3 :Item;
  targetProcedure @4 :Item;
}

struct Block {
  start @0 :UInt64;
  end @1 :UInt64;
  successors @2 :List(UInt64);
}

struct Mention {
  address @0 :UInt64;
  text @1 :Data;
  source @2 :UInt64;
}

struct Comment {
  address @0 :UInt64;
  isInline @1 :Bool;
  text @2 :Data;
}

struct DataDigests {
  own @0 :Data;
  surroundings @1 :Data;
}

struct Procedure {
  id @0 :Item;
  signature @1 :MaybeText;
  locals @2 :List(Data);
  blocks @3 :List(Block);
  callers @4 :List(Item);
  callees @5 :List(Item);
  assembly @6 :List(Item);
  scanned @7 :UInt32;
  isScanCut @8 :Bool;
  incoming @9 :List(Reference);
  outgoing @10 :List(Reference);
  strings @11 :List(Mention);
  names @12 :List(Mention);
  comments @13 :List(Comment);
  data @14 :DataDigests;
  source @15 :MaybeText;
}

struct PseudocodeLine {
  text @0 :Data;
  addresses @1 :List(UInt64);
}

# Only the first page has more than lines.
struct Pseudocode {
  lines @0 :List(PseudocodeLine);
  signature @1 :MaybeText;
  locals @2 :List(Data);
  intrinsics @3 :UInt32;
  whyNot @4 :MaybeText;
}

struct Import {
  name @0 :Data;
  demangled @1 :Data;
  library @2 :Data;
  version @3 :Data;
  isWeak @4 :Bool;
  slot @5 :MaybeAddress;
  stub @6 :MaybeAddress;
}

struct Export {
  name @0 :Data;
  demangled @1 :Data;
  version @2 :Data;
  forwardedTo @3 :Data;
  address @4 :MaybeAddress;
  isCode @5 :Bool;
}

struct Linkage {
  libraries @0 :List(Data);
  imports @1 :List(Import);
  exports @2 :List(Export);
}

struct ComparisonQuery {
  oldDocument @0 :Int64 = -1;
  isOutlineOnly @1 :Bool;
  mostFunctions @2 :UInt32;
  wantedFunction @3 :Data;
  file @4 :Int64 = -1;
  oldFile @5 :Int64 = -1;
  wantsAssembly @6 :Bool;
  mostInstructions @7 :UInt32;
}

# A run of one long sequence: all texts, then all functions, entries, unread parts and hunks. So a text crosses
# once, before anything gives its number.
struct DiffPage {
  totals @0 :FunctionTotals;
  texts @1 :List(Data);
  functions @2 :List(FunctionChange);
  entries @3 :List(ListEntry);
  unread @4 :List(UnreadPart);
  hunks @5 :List(Hunk);
}

struct FunctionTotals {
  changed @0 :UInt32;
  added @1 :UInt32;
  removed @2 :UInt32;
  unknown @3 :UInt32;
  unchanged @4 :UInt32;
  onlyInData @5 :UInt32;
  lineNumbers @6 :UInt32;
  layout @7 :UInt32;
  compiler @8 :UInt32;
}

struct FunctionChange {
  cause @0 :UInt8;
  name @1 :UInt32;
  clueKind @2 :UInt8;
  clue @3 :UInt32;
  isAdded @4 :Bool;
  isRemoved @5 :Bool;
  oldAddress @6 :UInt64;
  newAddress @7 :UInt64;
  oldInstructions @8 :UInt32;
  newInstructions @9 :UInt32;
  editKind @10 :UInt8;
  weight @11 :UInt16;
}

struct Hunk {
  function @0 :UInt32;  # counted from 0
  oldLine @1 :UInt32;
  newLine @2 :UInt32;
  lines @3 :List(Data);
  omittedLines @4 :UInt32;
  focus @5 :UInt32;
  editKind @6 :UInt8;
  weight @7 :UInt16;
}

struct ListEntry {
  owner @0 :UInt32;  # 0 for the program, else a function, counted from 1
  list @1 :UInt8;
  text @2 :UInt32;
}

struct UnreadPart {
  kind @0 :UInt8;
  section @1 :UInt32;
  fileOffset @2 :UInt64;
  size @3 :UInt64;
}
