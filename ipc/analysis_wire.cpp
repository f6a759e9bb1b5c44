#include "ipc/analysis_wire.h"

#include "ipc/error.h"

namespace rea::analysis {
namespace {

Digest digest_from_wire(capnp::Data::Reader in) {
  const auto digest = Digest::from_bytes(view(in));
  if (!digest) throw_out_of_range();
  return *digest;
}

}  // namespace

void throw_out_of_range() {
  throw Failure(ErrorCode::unreadable_output, "The analysis engine sent a value that is out of range.",
                "Try again; if it persists, report it with the file.");
}

void to_wire(wire::code::MaybeAddress::Builder out, Address value) {
  out.setValue(value);
}

Address from_wire(wire::code::MaybeAddress::Reader in) {
  return in.getValue();
}

void to_wire(wire::code::MaybeText::Builder out, const std::string& value) {
  out.setValue(as_data(value));
}

std::string from_wire(wire::code::MaybeText::Reader in) {
  return from_wire(in.getValue());
}

void to_wire(wire::code::Region::Builder out, const Region& value) {
  out.setName(as_data(value.name));
  out.setStart(value.start);
  out.setEnd(value.end);
  if (!value.permissions) return;
  out.setHasPermissions(true);
  out.setRead(value.permissions->read);
  out.setWrite(value.permissions->write);
  out.setExecute(value.permissions->execute);
}

Region from_wire(wire::code::Region::Reader in) {
  Region region{from_wire(in.getName()), in.getStart(), in.getEnd()};
  if (in.getHasPermissions()) region.permissions = {in.getRead(), in.getWrite(), in.getExecute()};
  return region;
}

void to_wire(wire::code::Segment::Builder out, const Segment& value) {
  to_wire(out.initRegion(), value);
  to_wire(out.initSections(wire_size(value.sections)), value.sections);
}

Segment from_wire(wire::code::Segment::Reader in) {
  return {from_wire(in.getRegion()), list_from_wire(in.getSections())};
}

void to_wire(wire::code::Item::Builder out, const Item& value) {
  out.setAddress(value.address);
  out.setText(as_data(value.text));
}

Item from_wire(wire::code::Item::Reader in) {
  return {.address = in.getAddress(), .text = from_wire(in.getText())};
}

void to_wire(wire::code::Document::Builder out, const Document& value) {
  out.setName(as_data(value.name));
  out.setArchitecture(as_data(value.architecture));
  out.setFormat(as_data(value.format));
  out.setVariant(as_data(value.variant));
  out.setEntry(value.entry);
  to_wire(out.initSegments(wire_size(value.segments)), value.segments);
  to_wire(out.initLimitations(wire_size(value.limitations)), value.limitations);
}

Document from_wire(wire::code::Document::Reader in) {
  return {.name = from_wire(in.getName()),
          .architecture = from_wire(in.getArchitecture()),
          .entry = in.getEntry(),
          .segments = list_from_wire(in.getSegments()),
          .limitations = list_from_wire(in.getLimitations()),
          .format = from_wire(in.getFormat()),
          .variant = from_wire(in.getVariant())};
}

void to_wire(wire::code::ListQuery::Builder out, const ListQuery& value) {
  out.setListing(static_cast<std::uint8_t>(value.listing));
  if (value.address) to_wire(out.initAddress(), *value.address);
  out.setMatching(static_cast<std::uint8_t>(value.matching));
  out.setPattern(as_data(value.pattern));
  out.setCaseSensitive(value.case_sensitive);
  out.setOffset(value.offset);
  out.setLimit(value.limit);
}

ListQuery from_wire(wire::code::ListQuery::Reader in) {
  return {.listing = enum_from_wire(in.getListing(), Listing::bookmarks),
          .address = maybe_from_wire(in.hasAddress(), in.getAddress()),
          .matching = enum_from_wire(in.getMatching(), Matching::regex),
          .pattern = from_wire(in.getPattern()),
          .case_sensitive = in.getCaseSensitive(),
          .offset = in.getOffset(),
          .limit = in.getLimit()};
}

void to_wire(wire::code::Location::Builder out, const Location& value) {
  out.setIsMapped(value.is_mapped);
  out.setObjectStart(value.object_start);
  out.setObjectLength(value.object_length);
  if (value.name) to_wire(out.initName(), *value.name);
  if (value.comment) to_wire(out.initComment(), *value.comment);
  if (value.inline_comment) to_wire(out.initInlineComment(), *value.inline_comment);
  if (value.procedure) to_wire(out.initProcedure(), *value.procedure);
}

Location from_wire(wire::code::Location::Reader in) {
  return {.is_mapped = in.getIsMapped(),
          .object_start = in.getObjectStart(),
          .object_length = in.getObjectLength(),
          .name = maybe_from_wire(in.hasName(), in.getName()),
          .comment = maybe_from_wire(in.hasComment(), in.getComment()),
          .inline_comment = maybe_from_wire(in.hasInlineComment(), in.getInlineComment()),
          .procedure = maybe_from_wire(in.hasProcedure(), in.getProcedure())};
}

void to_wire(wire::code::Reference::Builder out, const Reference& value) {
  out.setSource(value.source);
  out.setTarget(value.target);
  out.setKind(static_cast<std::uint8_t>(value.kind));
  if (value.source_procedure) to_wire(out.initSourceProcedure(), *value.source_procedure);
  if (value.target_procedure) to_wire(out.initTargetProcedure(), *value.target_procedure);
}

Reference from_wire(wire::code::Reference::Reader in) {
  return {.source = in.getSource(),
          .target = in.getTarget(),
          .kind = enum_from_wire(in.getKind(), ReferenceKind::candidate),
          .source_procedure = maybe_from_wire(in.hasSourceProcedure(), in.getSourceProcedure()),
          .target_procedure = maybe_from_wire(in.hasTargetProcedure(), in.getTargetProcedure())};
}

void to_wire(wire::code::Block::Builder out, const Block& value) {
  out.setStart(value.start);
  out.setEnd(value.end);
  to_wire(out.initSuccessors(wire_size(value.successors)), value.successors);
}

Block from_wire(wire::code::Block::Reader in) {
  return {.start = in.getStart(), .end = in.getEnd(), .successors = list_from_wire(in.getSuccessors())};
}

void to_wire(wire::code::Mention::Builder out, const Mention& value) {
  out.setAddress(value.address);
  out.setText(as_data(value.text));
  out.setSource(value.source);
}

Mention from_wire(wire::code::Mention::Reader in) {
  return {.address = in.getAddress(), .text = from_wire(in.getText()), .source = in.getSource()};
}

void to_wire(wire::code::Comment::Builder out, const Comment& value) {
  out.setAddress(value.address);
  out.setIsInline(value.is_inline);
  out.setText(as_data(value.text));
}

Comment from_wire(wire::code::Comment::Reader in) {
  return {.address = in.getAddress(), .is_inline = in.getIsInline(), .text = from_wire(in.getText())};
}

void to_wire(wire::code::DataDigests::Builder out, const DataDigests& value) {
  out.setOwn(as_data(value.own));
  out.setSurroundings(as_data(value.surroundings));
}

DataDigests from_wire(wire::code::DataDigests::Reader in) {
  return {digest_from_wire(in.getOwn()), digest_from_wire(in.getSurroundings())};
}

void to_wire(wire::code::Procedure::Builder out, const Procedure& value) {
  to_wire(out.initId(), value.id);
  if (value.signature) to_wire(out.initSignature(), *value.signature);
  to_wire(out.initLocals(wire_size(value.locals)), value.locals);
  to_wire(out.initBlocks(wire_size(value.blocks)), value.blocks);
  to_wire(out.initCallers(wire_size(value.callers)), value.callers);
  to_wire(out.initCallees(wire_size(value.callees)), value.callees);
  to_wire(out.initAssembly(wire_size(value.assembly)), value.assembly);
  if (value.data) to_wire(out.initData(), *value.data);
  out.setScanned(value.scanned);
  out.setIsScanCut(value.is_scan_cut);
  to_wire(out.initIncoming(wire_size(value.incoming)), value.incoming);
  to_wire(out.initOutgoing(wire_size(value.outgoing)), value.outgoing);
  to_wire(out.initStrings(wire_size(value.strings)), value.strings);
  to_wire(out.initNames(wire_size(value.names)), value.names);
  to_wire(out.initComments(wire_size(value.comments)), value.comments);
  if (value.source) to_wire(out.initSource(), *value.source);
}

Procedure from_wire(wire::code::Procedure::Reader in) {
  return {.id = from_wire(in.getId()),
          .signature = maybe_from_wire(in.hasSignature(), in.getSignature()),
          .locals = list_from_wire(in.getLocals()),
          .blocks = list_from_wire(in.getBlocks()),
          .callers = list_from_wire(in.getCallers()),
          .callees = list_from_wire(in.getCallees()),
          .assembly = list_from_wire(in.getAssembly()),
          .data = maybe_from_wire(in.hasData(), in.getData()),
          .scanned = in.getScanned(),
          .is_scan_cut = in.getIsScanCut(),
          .incoming = list_from_wire(in.getIncoming()),
          .outgoing = list_from_wire(in.getOutgoing()),
          .strings = list_from_wire(in.getStrings()),
          .names = list_from_wire(in.getNames()),
          .comments = list_from_wire(in.getComments()),
          .source = maybe_from_wire(in.hasSource(), in.getSource())};
}

void to_wire(wire::code::Import::Builder out, const Import& value) {
  out.setName(as_data(value.name));
  out.setDemangled(as_data(value.demangled));
  out.setLibrary(as_data(value.library));
  out.setVersion(as_data(value.version));
  out.setIsWeak(value.is_weak);
  if (value.slot) to_wire(out.initSlot(), *value.slot);
  if (value.stub) to_wire(out.initStub(), *value.stub);
}

Import from_wire(wire::code::Import::Reader in) {
  return {.name = from_wire(in.getName()),
          .demangled = from_wire(in.getDemangled()),
          .library = from_wire(in.getLibrary()),
          .version = from_wire(in.getVersion()),
          .is_weak = in.getIsWeak(),
          .slot = maybe_from_wire(in.hasSlot(), in.getSlot()),
          .stub = maybe_from_wire(in.hasStub(), in.getStub())};
}

void to_wire(wire::code::Export::Builder out, const Export& value) {
  out.setName(as_data(value.name));
  out.setDemangled(as_data(value.demangled));
  out.setVersion(as_data(value.version));
  out.setForwardedTo(as_data(value.forwarded_to));
  if (value.address) to_wire(out.initAddress(), *value.address);
  out.setIsCode(value.is_code);
}

Export from_wire(wire::code::Export::Reader in) {
  return {.name = from_wire(in.getName()),
          .demangled = from_wire(in.getDemangled()),
          .version = from_wire(in.getVersion()),
          .forwarded_to = from_wire(in.getForwardedTo()),
          .address = maybe_from_wire(in.hasAddress(), in.getAddress()),
          .is_code = in.getIsCode()};
}

void to_wire(wire::code::Linkage::Builder out, const Linkage& value) {
  to_wire(out.initLibraries(wire_size(value.libraries)), value.libraries);
  to_wire(out.initImports(wire_size(value.imports)), value.imports);
  to_wire(out.initExports(wire_size(value.exports)), value.exports);
}

Linkage from_wire(wire::code::Linkage::Reader in) {
  return {.libraries = list_from_wire(in.getLibraries()),
          .imports = list_from_wire(in.getImports()),
          .exports = list_from_wire(in.getExports())};
}

}  // namespace rea::analysis
