@0xe6b2f94a7c1d3058;
# The artifact worker. It inherits one root, a file or a folder, and works on nothing else.
# The structs mirror ipc/artifact.h, ipc/image.h and ipc/search.h.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");

using import "worker.capnp".Failure;

interface Artifact {
  # Each of these starts the job. `name` is the root's file name, for its suffix and for messages.
  identify @0 (name :Data) -> (failure :Failure);
  scan @1 (name :Data, options :Options, looseFilesOnly :Bool) -> (failure :Failure);
  fetch @2 (name :Data, options :Options, wanted :List(Wanted), maxBytes :UInt64) -> (failure :Failure);
  search @8 (name :Data, options :Options, query :Query) -> (failure :Failure);

  poll @3 () -> (done :Bool, bytes :UInt64, entries :UInt64, failure :Failure);
  # Waits briefly for the job. A job that failed reports it here.

  identity @4 () -> (format :Text, kind :Text, architecture :Text, universal :Bool, executable :Text,
                     sha256 :Data);
  root @5 () -> (format :Text, magic :UInt8, sha256 :Data, size :UInt64, entryCount :UInt32,
                 limitations :List(Text), accounted :Bool, image :Image);
  entries @6 (first :UInt32) -> (entries :List(Entry));
  fetched @7 (first :UInt32) -> (entries :List(Fetched));
  found @9 () -> (found :Found);

  struct Options {
    maxEntries @0 :UInt64;
    maxTotalBytes @1 :UInt64;
    maxEntryBytes @2 :UInt64;
    maxCompressionRatio @3 :Float64;
    maxDepth @4 :UInt32;
    maxPathBytes @5 :UInt32;
    ratioAppliesAbove @6 :UInt64;
    recordsContradictions @7 :Bool;
    maxIntegrityMismatches @8 :UInt32;
    expandDepth @9 :UInt32;
    expandsCompressedFiles @10 :Bool;
    readsDiskImages @11 :Bool;
    toleratesDamagedMembers @12 :Bool;
    specialFilesAreEmpty @13 :Bool;
    describesImage @14 :Bool;
    image @15 :Data;
  }

  struct Entry {
    # An optional number is stored plus one, so that 0 is none. An absent digest is empty.
    path @0 :Text;
    kind @1 :UInt8;
    magic @2 :UInt8;
    executable @3 :Bool;
    encrypted @4 :Bool;
    unpacked @5 :Bool;
    expanded @6 :Bool;
    mode @7 :UInt32;
    container @8 :UInt32;
    declaredSize @9 :UInt64;
    compressedSize @10 :UInt64;
    sha256 @11 :Data;
    size @12 :UInt64;
    linkTarget @13 :Text;
    capabilities @14 :Text;
    limitation @15 :Text;
    contradiction @16 :Contradiction;
    accounted @17 :Bool;
    outsideMembers @18 :Bool;
    owner @19 :Text;
    group @20 :Text;
    attributes @21 :List(Text);
    ambiguity @22 :Text;
    layer @23 :UInt32;
    package @24 :UInt32;
  }

  struct Image {
    name @0 :Data;
    platform @1 :Data;
    settings @2 :List(List(Data));
    layers @3 :List(Layer);
    runsAsRoot @4 :Bool;
    packages @5 :List(Package);
    layout @6 :List(Entry);

    struct Layer {
      diffId @0 :Data;
      createdBy @1 :Data;
    }

    struct Package {
      name @0 :Data;
      version @1 :Data;
    }
  }

  struct Contradiction {
    declared @0 :Data;
    observed @1 :Data;
    block @2 :UInt64;
  }

  struct Wanted {
    path @0 :Text;
    decompress @1 :Bool;
    offset @2 :UInt64;
    length @3 :UInt64;
  }

  struct Fetched {
    unavailable @0 :Text;
    sha256 @1 :Data;
    decompressed @2 :Bool;
    fullSize @3 :UInt64;
    position @4 :UInt64;
    length @5 :UInt64;
    magic @6 :UInt8;
  }

  struct Query {
    pattern @0 :Data;
    isRegex @1 :Bool;
    ignoresCase @2 :Bool;
    glob @3 :Data;
    perFile @4 :Bool;
    offset @5 :UInt64;
    limit @6 :UInt32;
    unreadOffset @7 :UInt64;
  }

  struct Found {
    rootSha256 @0 :Data;
    matchCount @1 :UInt64;
    filesMatched @2 :UInt64;
    filesSearched @3 :UInt64;
    bytesSearched @4 :UInt64;
    unreadCount @5 :UInt64;
    matches @6 :List(Match);
    unread @7 :List(Unread);
  }

  struct Match {
    path @0 :Text;
    line @1 :UInt64;
    offset @2 :UInt64;
    length @3 :UInt64;
    count @4 :UInt64;
    encoding @5 :UInt8;
    before @6 :Data;
    text @7 :Data;
    after @8 :Data;
  }

  struct Unread {
    path @0 :Text;
    reason @1 :Text;
  }
}
