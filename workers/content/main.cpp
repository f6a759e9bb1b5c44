#include <cstdlib>
#include <ctime>

#include "ipc/digest.h"
#include "workers/content/confinement.h"
#include "workers/content/server.h"

int main() {
  rea::Sha256::warm_up();
  setenv("TZ", "UTC0", 1);
  tzset();
  rea::serve([] { return rea::confine(rea::content_confinement()); }, rea::content::make_server);
}
