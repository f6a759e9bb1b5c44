#include "ipc/shared/heap.h"
#include "workers/code/confinement.h"
#include "workers/code/languages.h"
#include "workers/engine/service.h"

int main() {
  rea::keep_freed_memory();
  rea::serve([] { return rea::confine(rea::code_confinement()); },
             [](rea::LentDescriptors& descriptors) {
               return rea::engine::make_service(descriptors, rea::code::open_program);
             });
}
