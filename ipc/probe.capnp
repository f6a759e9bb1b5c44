@0xb7f4d2a9c6e13085;
# What this host lets a worker do, for `rea doctor`.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("rea::wire");

interface HostProbe {
  refusals @0 () -> (namespaces :Text, tracing :Text);
  # For each layer, the step that the host refused, or nothing if it worked.
}
