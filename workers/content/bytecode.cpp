#include "workers/content/bytecode.h"

#include <map>
#include <set>

#include "workers/jvm/classes.h"
#include "workers/jvm/effects.h"

namespace rea::content {

bool is_bytecode(std::string_view bytes) {
  return jvm::is_bytecode(bytes);
}

std::vector<Sighting> find_bytecode_capabilities(std::string_view bytes, bool& is_partial) {
  jvm::Effects effects = jvm::effects_of(bytes);
  is_partial = effects.is_partial;
  std::vector<Sighting> sightings;
  for (jvm::Effect& effect : effects.found)
    sightings.push_back({effect.topic, effect.instruction, std::move(effect.method), std::move(effect.call)});
  return sightings;
}

void observe_bytecode(Report& report, std::optional<std::string_view> before, std::string_view after) {
  const jvm::Effects effects = jvm::effects_of(after);
  if (effects.is_partial) report.caveats.insert(Caveat::malformed);
  if (effects.found.empty()) return;
  std::set<std::pair<std::string, Topic>> known;
  for (jvm::Effect& effect : jvm::effects_of(before.value_or("")).found)
    known.emplace(std::move(effect.owner), effect.topic);
  std::map<Topic, std::vector<std::string>> gained;
  for (const jvm::Effect& effect : effects.found) {
    if (!known.contains({effect.owner, effect.topic}))
      gained[effect.topic].push_back(effect.method + ": " + effect.call);
  }
  for (auto& [topic, calls] : gained) observe(report, topic, std::move(calls));
}

}  // namespace rea::content
