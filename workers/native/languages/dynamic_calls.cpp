#include "workers/native/languages/dynamic_calls.h"

#include "workers/native/languages/languages.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

Held target_of(const Step& step, const Registers& before, const Image& image) {
  constexpr Register rax = 0;
  if (step.flow != Flow::indirect_call && step.flow != Flow::indirect_jump) return {};
  // Control Flow Guard calls a checker through a pointer, with the real target in rax.
  const bool is_guarded = image.format == Format::pe && image.machine == Machine::x86_64 && step.use &&
                          image.follow(step.use.target) != 0;
  return is_guarded ? before[rax] : before.result_of(step, image);
}

void offer(DynamicCall& call, std::span<const Address> methods) {
  call.candidate_count = methods.size();
  if (methods.size() <= DynamicCall::most_candidates) call.candidates.assign(methods.begin(), methods.end());
}

}  // namespace

std::vector<DynamicCall> dynamic_calls_in(const Program& program, const Body& body, std::size_t thread) {
  const Image& image = program.image();
  const ClassHierarchy& classes = program.languages().classes;
  const Messages& messages = program.languages().messages;
  std::vector<DynamicCall> calls;
  if ((classes.is_empty() && messages.is_empty()) || body.steps.empty()) return calls;
  const Convention convention = program.scanners().scanner(thread).decoder(false).convention();
  follow_registers(body, image, convention, [&](const Step& step, const Registers& before) {
    if (step.flow == Flow::next) return;
    if (const Selector selector = messages.selector_sent_by(step, before, image))
      return offer(calls.emplace_back(DynamicCall{step.address, selector.text}),
                   messages.methods_for(selector.text));
    const Held target = target_of(step, before, image);
    const std::uint64_t slot = target.number / image.word_size;
    if (target.kind != Held::Kind::slot || target.number % image.word_size != 0 ||
        classes.methods_in(slot).empty())
      return;
    DynamicCall& call = calls.emplace_back(DynamicCall{.site = step.address, .slot = slot});
    if (target.is_of_receiver && classes.is_method(body.start)) {
      offer(call, classes.methods_beside(body.start, slot));
    } else {
      offer(call, classes.methods_in(slot));
    }
  });
  return calls;
}

std::span<const Edge> candidate_edges_to(const Program& program, Address method) {
  const Languages& languages = program.languages();
  if (!languages.classes.is_method(method) && !languages.messages.is_method(method)) return {};
  std::call_once(languages.has_candidate_edges, [&] {
    const std::vector<Function>& functions = program.code().functions;
    std::vector<std::vector<Edge>> found(program.scanners().size());
    program.scanners().share(functions.size(), [&](std::size_t index, std::size_t thread) {
      if (languages.messages.selector_of_stub(functions[index].start)) return;  // its callers count instead
      for (const DynamicCall& call :
           dynamic_calls_in(program, program.body_of(functions[index], thread), thread)) {
        for (const Address target : call.candidates)
          found[thread].push_back({target, call.site, ReferenceKind::candidate});
      }
    });
    for (const std::vector<Edge>& edges : found)
      languages.candidate_edges.insert(languages.candidate_edges.end(), edges.begin(), edges.end());
    sort_distinct(languages.candidate_edges);
  });
  return all_within(languages.candidate_edges, method, method + 1, &Edge::target);
}

}  // namespace rea::native
