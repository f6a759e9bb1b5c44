#include "ipc/search_wire.h"

#include "ipc/wire.h"

namespace rea {

void to_wire(const SearchQuery& query, wire::Artifact::Query::Builder out) {
  out.setPattern(as_data(query.pattern));
  out.setIsRegex(query.is_regex);
  out.setIgnoresCase(query.ignores_case);
  out.setGlob(as_data(query.glob));
  out.setPerFile(query.per_file);
  out.setOffset(query.offset);
  out.setLimit(query.limit);
  out.setUnreadOffset(query.unread_offset);
}

SearchQuery from_wire(wire::Artifact::Query::Reader in) {
  return {.pattern = std::string(view(in.getPattern())),
          .is_regex = in.getIsRegex(),
          .ignores_case = in.getIgnoresCase(),
          .glob = std::string(view(in.getGlob())),
          .per_file = in.getPerFile(),
          .offset = in.getOffset(),
          .limit = in.getLimit(),
          .unread_offset = in.getUnreadOffset()};
}

void to_wire(const SearchResult& result, wire::Artifact::Found::Builder out) {
  if (result.root_sha256) out.setRootSha256(as_data(*result.root_sha256));
  out.setMatchCount(result.match_count);
  out.setFilesMatched(result.files_matched);
  out.setFilesSearched(result.files_searched);
  out.setBytesSearched(result.bytes_searched);
  out.setUnreadCount(result.unread_count);
  auto match = result.matches.begin();
  for (auto item : out.initMatches(static_cast<unsigned>(result.matches.size()))) {
    item.setPath(match->path);
    item.setLine(match->line);
    item.setOffset(match->offset);
    item.setLength(match->length);
    item.setCount(match->count);
    item.setEncoding(static_cast<std::uint8_t>(match->encoding));
    item.setBefore(as_data(match->before));
    item.setText(as_data(match->text));
    item.setAfter(as_data(match++->after));
  }
  auto unread = result.unread.begin();
  for (auto item : out.initUnread(static_cast<unsigned>(result.unread.size()))) {
    item.setPath(unread->path);
    item.setReason(unread++->reason);
  }
}

SearchResult from_wire(wire::Artifact::Found::Reader in) {
  SearchResult result{.root_sha256 = Digest::from_bytes(view(in.getRootSha256())),
                      .match_count = in.getMatchCount(),
                      .files_matched = in.getFilesMatched(),
                      .files_searched = in.getFilesSearched(),
                      .bytes_searched = in.getBytesSearched(),
                      .unread_count = in.getUnreadCount()};
  for (const auto item : in.getMatches()) {
    result.matches.push_back({.path = std::string(view(item.getPath())),
                              .line = item.getLine(),
                              .offset = item.getOffset(),
                              .length = item.getLength(),
                              .count = item.getCount(),
                              .encoding = static_cast<TextEncoding>(item.getEncoding()),
                              .before = std::string(view(item.getBefore())),
                              .text = std::string(view(item.getText())),
                              .after = std::string(view(item.getAfter()))});
  }
  for (const auto item : in.getUnread())
    result.unread.push_back({std::string(view(item.getPath())), std::string(view(item.getReason()))});
  return result;
}

}  // namespace rea
