#include "ipc/components_wire.h"

#include <algorithm>

#include "ipc/wire.h"

namespace rea::content {

void encode(const ComponentList& list, wire::Content::Components::Builder out) {
  auto next = list.components.begin();
  for (auto item : out.initList(static_cast<unsigned>(list.components.size()))) {
    const Component& component = *next++;
    item.setPurl(as_data(component.purl));
    item.setName(as_data(component.name));
    item.setVersion(as_data(component.version));
    item.setRequirement(as_data(component.requirement));
    item.setLicense(as_data(component.license));
    item.setPresence(static_cast<std::uint8_t>(component.presence));
    item.setTestimonyCount(component.testimony_count);
    auto testimony = component.testimonies.begin();
    for (auto cited : item.initTestimonies(static_cast<unsigned>(component.testimonies.size()))) {
      cited.setFile(testimony->file);
      cited.setWitness(static_cast<std::uint8_t>(testimony++->witness));
    }
  }
  auto unread = list.unread.begin();
  for (auto item : out.initUnread(static_cast<unsigned>(list.unread.size()))) {
    item.setFile(unread->file);
    item.setReason(as_data(unread++->reason));
  }
}

std::optional<ComponentList> decode(wire::Content::Components::Reader in, std::size_t file_count) {
  if (in.getList().size() > ComponentList::max_components || in.getUnread().size() > file_count) return {};
  bool is_sound = true;
  const auto text = [&](capnp::Data::Reader data, std::size_t most = Component::max_text_bytes) {
    is_sound = is_sound && data.size() <= most;
    return std::string(view(data).substr(0, most));
  };
  ComponentList list;
  for (const auto item : in.getList()) {
    Component& component =
        list.components.emplace_back(Component{.purl = text(item.getPurl(), Component::max_purl_bytes),
                                               .name = text(item.getName()),
                                               .version = text(item.getVersion()),
                                               .requirement = text(item.getRequirement()),
                                               .license = text(item.getLicense()),
                                               .presence = static_cast<Presence>(item.getPresence()),
                                               .testimony_count = item.getTestimonyCount()});
    const std::size_t cited = item.getTestimonies().size();
    if (component.presence > Presence::development || cited == 0 ||
        cited != std::min<std::size_t>(component.testimony_count, Component::max_testimonies) ||
        !component.purl.starts_with("pkg:") ||
        !std::ranges::all_of(component.purl, [](char c) { return c > ' ' && c <= '~'; }))
      return std::nullopt;
    for (const auto testimony : item.getTestimonies()) {
      const auto witness = static_cast<Witness>(testimony.getWitness());
      is_sound = is_sound && testimony.getFile() < file_count && witness <= last_witness;
      component.testimonies.push_back({testimony.getFile(), witness});
    }
  }
  for (const auto item : in.getUnread()) {
    is_sound = is_sound && item.getFile() < file_count;
    list.unread.push_back({item.getFile(), text(item.getReason())});
  }
  return is_sound ? std::optional(std::move(list)) : std::nullopt;
}

}  // namespace rea::content
