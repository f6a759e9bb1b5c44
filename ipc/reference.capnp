@0xe85f2b7741c9a30d;
# The reference worker reads a source tree, which it inherits as its first descriptor.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");
using import "worker.capnp".Failure;

interface ReferenceSource {
  read @0 (rootPath :Text, secretPatterns :List(Text))
       -> (entries :List(Entry), exclusions :List(Exclusion), limitations :List(Text), vcs :Vcs, failure :Failure);

  const maxEntries :UInt32 = 10000;
  const maxPathBytes :UInt32 = 4096;
  const maxImports :UInt32 = 200000;

  struct Entry {
    path @0 :Text;
    state @1 :State;
    limitation @2 :Text;
    sha256 @3 :Data;
    size @4 :UInt64;
    linkTarget @5 :Text;  # relative to the root
    imports @6 :List(Import);
    parseFailure @7 :Text;
  }

  enum State {
    fileHashed @0;
    fileTooLarge @1;
    fileUnreadable @2;
    folderEnumerated @3;
    folderPartial @4;
    folderUnreadable @5;
    linkInternal @6;
    linkExternal @7;
    linkMissing @8;
    linkUnreadable @9;
  }

  struct Import {
    kind @0 :Kind;
    specifier @1 :Text;
    isDynamic @2 :Bool;  # an import() expression

    enum Kind {
      imports @0;
      requireCall @1;
      declaresModule @2;
    }
  }

  struct Exclusion {
    path @0 :Text;
    isSecret @1 :Bool;
  }

  struct Vcs {
    kind @0 :Kind;
    head @1 :Data;  # empty before the first commit

    enum Kind {
      none @0;
      git @1;
      unknown @2;
    }
  }
}
