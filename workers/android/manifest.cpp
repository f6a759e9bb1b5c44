#include "workers/android/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/streams/bytes.h"

namespace rea::android {
namespace {

using Elements = std::span<const Element>;

// Those whose protection level is "dangerous", then those that the user must grant in the settings and that
// give as much.
bool is_dangerous(std::string_view permission) {
  static const std::set<std::string_view> names{"ACCEPT_HANDOVER",
                                                "ACCESS_BACKGROUND_LOCATION",
                                                "ACCESS_COARSE_LOCATION",
                                                "ACCESS_FINE_LOCATION",
                                                "ACCESS_MEDIA_LOCATION",
                                                "ACTIVITY_RECOGNITION",
                                                "ADD_VOICEMAIL",
                                                "ANSWER_PHONE_CALLS",
                                                "BLUETOOTH_ADVERTISE",
                                                "BLUETOOTH_CONNECT",
                                                "BLUETOOTH_SCAN",
                                                "BODY_SENSORS",
                                                "BODY_SENSORS_BACKGROUND",
                                                "CALL_PHONE",
                                                "CAMERA",
                                                "GET_ACCOUNTS",
                                                "NEARBY_WIFI_DEVICES",
                                                "POST_NOTIFICATIONS",
                                                "PROCESS_OUTGOING_CALLS",
                                                "RANGING",
                                                "READ_CALENDAR",
                                                "READ_CALL_LOG",
                                                "READ_CELL_BROADCASTS",
                                                "READ_CONTACTS",
                                                "READ_EXTERNAL_STORAGE",
                                                "READ_MEDIA_AUDIO",
                                                "READ_MEDIA_IMAGES",
                                                "READ_MEDIA_VIDEO",
                                                "READ_MEDIA_VISUAL_USER_SELECTED",
                                                "READ_PHONE_NUMBERS",
                                                "READ_PHONE_STATE",
                                                "READ_SMS",
                                                "RECEIVE_MMS",
                                                "RECEIVE_SMS",
                                                "RECEIVE_WAP_PUSH",
                                                "RECORD_AUDIO",
                                                "SEND_SMS",
                                                "USE_SIP",
                                                "UWB_RANGING",
                                                "WRITE_CALENDAR",
                                                "WRITE_CALL_LOG",
                                                "WRITE_CONTACTS",
                                                "WRITE_EXTERNAL_STORAGE",

                                                "BIND_ACCESSIBILITY_SERVICE",
                                                "BIND_AUTOFILL_SERVICE",
                                                "BIND_DEVICE_ADMIN",
                                                "BIND_INPUT_METHOD",
                                                "BIND_NOTIFICATION_LISTENER_SERVICE",
                                                "BIND_VPN_SERVICE",
                                                "INSTALL_PACKAGES",
                                                "MANAGE_EXTERNAL_STORAGE",
                                                "PACKAGE_USAGE_STATS",
                                                "READ_LOGS",
                                                "REQUEST_INSTALL_PACKAGES",
                                                "SYSTEM_ALERT_WINDOW",
                                                "WRITE_SECURE_SETTINGS",
                                                "WRITE_SETTINGS"};
  const bool is_androids =
      permission.starts_with("android.permission.") || permission.starts_with("com.android.voicemail.");
  return permission.starts_with("android.permission.health.") ||
         (is_androids && names.contains(permission.substr(permission.rfind('.') + 1)));
}

// `elements` begins with the parent.
Elements descendants_of(Elements elements) {
  const auto end = std::find_if(elements.begin() + 1, elements.end(),
                                [&](const Element& each) { return each.depth <= elements.front().depth; });
  return {elements.begin() + 1, end};
}

// A value that lies among the resources may well be true.
bool may_be_on(std::optional<std::string_view> value) {
  return value && *value != "false" && *value != "0";
}

std::string setting(std::string_view name, std::string_view value) {
  return value == "true" ? std::string(name) : fmt::format("{} = {}", name, value);
}

class ManifestReader {
 public:
  explicit ManifestReader(Elements elements)
      : elements_(elements), package_(utf8_prefix(elements.front().attribute("package").value_or(""), 256)) {}

  Exposure read() && {
    for (const Element& element : elements_) {
      if (element.name != "uses-sdk") continue;
      const auto level = element.attribute("android:targetSdkVersion")
                             .value_or(element.attribute("android:minSdkVersion").value_or("1"));
      target_ = parse_number(level).value_or(target_);
    }
    if (const auto user = elements_.front().attribute("android:sharedUserId"))
      found_.other_permissions.insert(fmt::format("the files and permissions of the shared user {}", *user));
    for (const Element& element : elements_) {
      if (element.name.starts_with("uses-permission")) read_permission(element);
    }
    for (std::size_t at = 0; at < elements_.size(); ++at) {
      const Element& element = elements_[at];
      if (element.depth == 1 && element.name == "application") read_application(element);
      if (element.depth == 2 &&
          is_one_of(element.name, {"activity", "activity-alias", "service", "receiver", "provider"}))
        read_component(element, descendants_of(elements_.subspan(at)));
    }
    return std::move(found_);
  }

 private:
  void read_permission(const Element& element) {
    const std::string name(element.attribute("android:name").value_or(""));
    const auto until = element.attribute("android:maxSdkVersion");
    if (name.empty()) return;
    (is_dangerous(name) ? found_.dangerous_permissions : found_.other_permissions)
        .insert(until ? fmt::format("{} (up to API {})", name, *until) : name);
  }

  void read_application(const Element& element) {
    constexpr std::uint64_t first_without_cleartext = 28;
    guard_ = utf8_prefix(element.attribute("android:permission").value_or(""), 256);
    if (const auto value = element.attribute("android:debuggable"); may_be_on(value))
      found_.unsafe_settings.insert(setting("debuggable", *value));
    const auto cleartext = element.attribute("android:usesCleartextTraffic");
    if (may_be_on(cleartext)) found_.unsafe_settings.insert(setting("cleartext traffic", *cleartext));
    if (!cleartext && !element.attribute("android:networkSecurityConfig") &&
        target_ < first_without_cleartext && found_.other_permissions.contains("android.permission.INTERNET"))
      found_.other_permissions.insert("cleartext traffic, as is the default below API 28");
  }

  void read_component(const Element& element, Elements inside) {
    constexpr std::uint64_t first_with_private_providers = 17;
    std::string name(element.attribute("android:name").value_or(""));
    if (name.find('.') == name.npos) name.insert(0, ".");
    if (name.starts_with('.')) name.insert(0, package_);
    std::string_view guard = element.attribute("android:permission").value_or(guard_);
    // The system binds such a service once the user has allowed it, and then shows it everything.
    if (guard.find(".BIND_") != guard.npos && is_dangerous(guard))
      found_.dangerous_permissions.insert(fmt::format("{} (for {})", guard, name));

    const bool is_provider = element.name == "provider";
    const bool by_default = is_provider ? target_ < first_with_private_providers
                                        : std::ranges::count(inside, "intent-filter", &Element::name) > 0;
    const auto exported = element.attribute("android:exported");
    if (exported ? !may_be_on(exported) : !by_default) return;
    std::string text = element.name + ' ' + name;
    if (is_provider) {
      const std::string_view writers = element.attribute("android:writePermission").value_or(guard);
      guard = element.attribute("android:readPermission").value_or(guard);
      if (writers != guard) text += fmt::format(", written by {}", writers.empty() ? "any app" : writers);
    }
    found_.exported_components.insert(guard.empty() ? text
                                                    : fmt::format("{}, for holders of {}", text, guard));
  }

  Elements elements_;
  std::string_view package_;
  std::string_view guard_;       // of every component that has none of its own
  std::uint64_t target_ = 1000;  // a library's is its app's
  Exposure found_;
};

Exposure read_network_configuration(Elements elements) {
  Exposure found;
  std::vector<bool> is_cleartext;  // by depth: a domain-config inherits it
  bool is_for_debugging = false;
  for (const Element& element : elements) {
    is_cleartext.resize(element.depth);
    const auto stated = element.attribute("cleartextTrafficPermitted");
    is_cleartext.push_back(stated ? may_be_on(stated) : !is_cleartext.empty() && is_cleartext.back());
    if (element.depth == 1) is_for_debugging = element.name == "debug-overrides";
    if (is_for_debugging) continue;
    if (element.name == "base-config" && is_cleartext.back())
      found.unsafe_settings.insert("cleartext traffic");
    if (!trim(element.text).empty() && element.depth > 0 && (&element - 1)->name == "domain" &&
        is_cleartext.back())
      found.unsafe_settings.insert(fmt::format("cleartext traffic to {}", trim(element.text)));
    if (element.name == "certificates" && element.attribute("src") == "user")
      found.unsafe_settings.insert("trusts certificates that the user has installed");
  }
  return found;
}

}  // namespace

Exposure exposure_of(const Xml& xml) {
  const auto root =
      std::ranges::find_if(xml.elements, [](const Element& each) { return !each.name.empty(); });
  if (root == xml.elements.end()) return {};
  const Elements elements(root, xml.elements.end());
  if (root->name == "manifest") return ManifestReader(elements).read();
  return root->name == "network-security-config" ? read_network_configuration(elements) : Exposure();
}

}  // namespace rea::android
