#include "workers/content/android_files.h"

#include "ipc/shared/paths.h"
#include "workers/android/manifest.h"
#include "workers/android/resource_table.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

using android::ResourceTable;

DecodedResource decode_table(std::string_view bytes, ResourceTable::Ids ids) {
  ResourceTable table(bytes);
  std::string text = table.text(ids);
  return {std::move(text), table.damage};
}

// A permission that the app had for every release of Android is no news for some of them.
std::vector<std::string> permissions_gained(const std::set<std::string>& before,
                                            const std::set<std::string>& after) {
  std::vector<std::string> gained = missing_from(before, after);
  std::erase_if(
      gained, [&](const std::string& name) { return before.contains(name.substr(0, name.find(" (up to"))); });
  return gained;
}

}  // namespace

bool is_android_resource(std::string_view bytes) {
  return android::is_binary_xml(bytes) || android::is_resource_table(bytes);
}

DecodedResource decode_android_resource(std::string_view bytes, std::string_view table) {
  if (android::is_resource_table(bytes)) return decode_table(bytes, ResourceTable::Ids::shown);
  const ResourceTable names(table);
  const android::Xml xml = android::read_xml(bytes, [&](std::uint32_t id) { return names.name_of(id); });
  return {android::text_of(xml), xml.damage};
}

DecodedResource comparable_android_resource(std::string_view bytes) {
  return android::is_resource_table(bytes) ? decode_table(bytes, ResourceTable::Ids::left_out)
                                           : decode_android_resource(bytes, {});
}

void compare_android_declarations(Report& report, std::string_view path, std::string_view before,
                                  std::string_view after) {
  const bool is_manifest = file_name(path) == "AndroidManifest.xml";
  const bool may_configure =
      path.ends_with(".xml") && after.substr(0, 4096).find("<network-security-config") != after.npos;
  if (!is_manifest && !may_configure && !android::is_binary_xml(after)) return;
  const android::Xml xml = android::read_xml(after);
  if (!xml.damage.empty()) report.caveats.insert(Caveat::malformed);
  const android::Exposure now = android::exposure_of(xml);
  const android::Exposure then = android::exposure_of(android::read_xml(before));
  observe(report, Topic::dangerous_permission,
          permissions_gained(then.dangerous_permissions, now.dangerous_permissions));
  observe(report, Topic::android_permission,
          permissions_gained(then.other_permissions, now.other_permissions));
  observe(report, Topic::exported_component, missing_from(then.exported_components, now.exported_components));
  observe(report, Topic::unsafe_android_setting, missing_from(then.unsafe_settings, now.unsafe_settings));
}

}  // namespace rea::content
