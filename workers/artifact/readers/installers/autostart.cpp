#include "workers/artifact/readers/installers/autostart.h"

#include <re2/re2.h>

namespace rea::artifact {

bool names_autostart_place(std::string_view text) {
  // Windows ignores case and repeated backslashes. "Run" also begins RunOnce and RunServices.
  static const RE2 place(
      R"((?i)CurrentVersion\\+(?:(?:Policies\\+Explorer\\+)?Run|Winlogon|Image File Execution Options)|)"
      R"(Active Setup\\+Installed Components|\\Services\\.*\b(?:ImagePath|ServiceDll)\b|)"
      R"(\b(?:AppInit_DLLs|BootExecute|UserInitMprLogonScript)\b|)"
      R"((?:\$SMSTARTUP|Programs\\+Startup)\b)",
      RE2::Latin1);
  return RE2::PartialMatch({text.data(), text.size()}, place);
}

}  // namespace rea::artifact
