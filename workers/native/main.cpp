#include "workers/native/confinement.h"
#include "workers/native/service.h"

int main() {
  rea::serve([] { return rea::confine(rea::native_confinement()); }, rea::native::make_service);
}
