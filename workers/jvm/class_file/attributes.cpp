// The attributes of a class file, with their constants looked up.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "workers/jvm/class_file/class_file.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {
namespace {

// A layout has a letter for each part:
//   c  a constant, or 0    s  a signature      u  two bytes      -  two bytes that Code tells
//   a  an annotation       v  an element value t  the target of a type annotation
//   A  attributes          r  the rest, as text                  *  the rest, which is noise or is told
//   elsewhere
// What is in ( ) is repeated by a count of two bytes, and what is in [ ] by a count of one.
struct AttributeLayout {
  std::string_view name;
  std::string_view parts;
  std::string_view word = name;
  bool is_unordered = false;
};

constexpr std::array attribute_layouts{
    AttributeLayout{"LineNumberTable", "*", ""},
    AttributeLayout{"StackMapTable", "*", ""},
    AttributeLayout{"BootstrapMethods", "*", ""},
    AttributeLayout{"LocalVariableTable", "(-----)", ""},
    AttributeLayout{"LocalVariableTypeTable", "(-----)", ""},
    AttributeLayout{"ConstantValue", "c", "="},
    AttributeLayout{"Exceptions", "(c)", "throws"},
    AttributeLayout{"Signature", "s"},
    AttributeLayout{"SourceFile", "c"},
    AttributeLayout{"InnerClasses", "(cccu)", "InnerClass", true},
    AttributeLayout{"EnclosingMethod", "cc"},
    AttributeLayout{"NestHost", "c"},
    AttributeLayout{"NestMembers", "(c)", "NestMember", true},
    AttributeLayout{"PermittedSubclasses", "(c)", "permits", true},
    AttributeLayout{"Record", "(csA)"},
    AttributeLayout{"MethodParameters", "[cu]"},
    AttributeLayout{"Deprecated", ""},
    AttributeLayout{"Synthetic", ""},
    AttributeLayout{"SourceDebugExtension", "r"},
    AttributeLayout{"RuntimeVisibleAnnotations", "(a)", "annotated"},
    AttributeLayout{"RuntimeInvisibleAnnotations", "(a)", "annotated for compilers"},
    AttributeLayout{"RuntimeVisibleParameterAnnotations", "[(a)]", "parameters annotated"},
    AttributeLayout{"RuntimeInvisibleParameterAnnotations", "[(a)]", "parameters annotated for compilers"},
    AttributeLayout{"RuntimeVisibleTypeAnnotations", "(ta)", "types annotated"},
    AttributeLayout{"RuntimeInvisibleTypeAnnotations", "(ta)", "types annotated for compilers"},
    AttributeLayout{"AnnotationDefault", "v", "default"},
    AttributeLayout{"Module", "cuc(cuc)(cu(c))(cu(c))(c)(c(c))"},
    AttributeLayout{"ModulePackages", "(c)", "ModulePackage", true},
    AttributeLayout{"ModuleMainClass", "c"},
    AttributeLayout{"ModuleTarget", "c"},
};

const AttributeLayout* layout_of(std::string_view name) {
  const auto found = std::ranges::find(attribute_layouts, name, &AttributeLayout::name);
  return found != attribute_layouts.end() ? &*found : nullptr;
}

// What is inside the brackets that `parts` begins with.
std::string_view group_of(std::string_view parts) {
  std::size_t end = 0;
  for (int open = 0; end == 0 || open > 0; ++end) {
    if (parts[end] == '(' || parts[end] == '[') ++open;
    if (parts[end] == ')' || parts[end] == ']') --open;
  }
  return parts.substr(1, end - 2);
}

class AttributeReader {
 public:
  AttributeReader(const ClassFile& file, std::string_view content, unsigned depth)
      : file_(file), content_(content), in_(content), depth_(depth) {
    check_depth(depth);
  }

  static void describe(const ClassFile& file, const ClassFile::Attribute& attribute,
                       const std::function<Sink&()>& next, unsigned depth = 0) {
    const AttributeLayout* layout = layout_of(attribute.name);
    if (layout == nullptr) return describe_unknown(file, attribute, next());
    if (layout->parts == "*") return;
    AttributeReader reader(file, attribute.content, depth);
    if (layout->word.empty()) {
      reader.in_.take(std::uint64_t{reader.in_.be16()} * 2 * group_of(layout->parts).size());
    } else {
      for (std::uint16_t count = layout->is_unordered ? reader.in_.be16() : 1; count > 0; --count) {
        Sink& sink = next();
        sink.word(layout->word);
        reader.read(layout->is_unordered ? group_of(layout->parts) : layout->parts, sink);
      }
    }
    if (!reader.in_.is_at_end()) throw Damage(fmt::format("bytes follow its {} attribute", layout->name));
  }

  static void describe_all(const ClassFile& file, ByteReader& in, Sink& sink, std::string_view separator,
                           unsigned depth = 0) {
    const auto next = [&]() -> Sink& {
      sink.word(separator);
      return sink;
    };
    std::vector<ClassFile::Attribute> attributes = file.read_attributes(in);
    std::ranges::stable_sort(attributes, {}, &ClassFile::Attribute::name);
    for (const ClassFile::Attribute& attribute : attributes) {
      if (attribute.name != "Code" || depth > 0 || separator != "\n") {
        describe(file, attribute, next, depth);
        continue;
      }
      ByteReader code(attribute.content, 4);
      code.take(code.be32());
      code.take(std::uint64_t{code.be16()} * 8);
      describe_all(file, code, sink, separator, depth + 1);
      if (!code.is_at_end()) throw Damage("bytes follow a method's code");
    }
  }

 private:
  // It may hold indexes of constants, so it is the same only if the whole pool is.
  static void describe_unknown(const ClassFile& file, const ClassFile::Attribute& attribute, Sink& sink) {
    sink.word("attribute ");
    sink.name(attribute.name);
    sink.word(" ");
    sink.bytes(attribute.content);
    if (attribute.content.size() < 2) return;
    sink.word(" over the constants ");
    sink.bytes(file.bytes.substr(0, file.classes.front().offset));
  }

  void read(std::string_view parts, Sink& sink) {
    for (std::size_t at = 0; at < parts.size(); ++at) {
      sink.spend(1);
      sink.word(" ");
      switch (parts[at]) {
        case 'c': read_constant(sink); break;
        case 's': sink.signature(file_.text(in_.be16())); break;
        case 'u': sink.word(fmt::format("{:#x}", in_.be16())); break;
        case 'a': read_annotation(sink, depth_); break;
        case 'v': read_value(sink, depth_); break;
        case 't': read_target(sink); break;
        case 'A': describe_all(file_, in_, sink, " ", depth_ + 1); break;
        case 'r': sink.bytes(in_.take(content_.size() - in_.position())); break;
        default: {
          const std::string_view group = group_of(parts.substr(at));
          sink.word("{");
          for (unsigned count = parts[at] == '(' ? in_.be16() : in_.u8(); count > 0; --count)
            read(group, sink);
          sink.word(" }");
          at += group.size() + 1;
        }
      }
    }
  }

  void read_constant(Sink& sink) {
    const std::uint16_t index = in_.be16();
    if (index == 0) return sink.word("none");
    const Constant& constant = file_.constant(index);
    if (constant.kind != Constant::Kind::none) return sink.constant(constant);
    // A name and type, of the method that a class was declared in.
    sink.member({.kind = Constant::Kind::method, .id = constant.id, .member = constant.member});
  }

  void read_annotation(Sink& sink, unsigned depth) {
    sink.annotation(file_.text(in_.be16()));
    sink.word("(");
    for (std::uint16_t count = in_.be16(); count > 0; --count) {
      sink.name(file_.text(in_.be16()));
      sink.word(" = ");
      read_value(sink, depth + 1);
      if (count > 1) sink.word(", ");
    }
    sink.word(")");
  }

  void read_value(Sink& sink, unsigned depth) {
    check_depth(depth);
    sink.spend(1);
    switch (const char tag = static_cast<char>(in_.u8())) {
      case 's': return sink.string(file_.text(in_.be16()));
      case 'c': sink.descriptor(file_.text(in_.be16())); return sink.word(".class");
      case '@': return read_annotation(sink, depth);
      case 'e':
        sink.descriptor(file_.text(in_.be16()));
        sink.word(".");
        return sink.name(file_.text(in_.be16()));
      case '[':
        sink.word("{");
        for (std::uint16_t count = in_.be16(); count > 0; --count) {
          read_value(sink, depth + 1);
          if (count > 1) sink.word(", ");
        }
        return sink.word("}");
      default:
        if (std::string_view("BCDFIJSZ").find(tag) == std::string_view::npos)
          throw Damage("an annotation has a value of an unknown kind");
        if (std::string_view("BCSZ").find(tag) != std::string_view::npos)
          sink.word(fmt::format("({}) ", tag));
        return sink.constant(file_.constant(in_.be16()));
    }
  }

  // It holds no constants, so its bytes can stand for it.
  void read_target(Sink& sink) {
    const std::uint32_t start = in_.position();
    const std::uint8_t kind = in_.u8();
    if (kind == 0x40 || kind == 0x41) {
      in_.take(std::uint64_t{in_.be16()} * 6);
    } else if (kind < 0x13 || kind > 0x15) {
      in_.take(kind <= 0x01 || kind == 0x16 ? 1 : kind >= 0x47 ? 3 : 2);
    }
    in_.take(std::uint64_t{in_.u8()} * 2);
    sink.bytes(content_.substr(start, in_.position() - start));
  }

  const ClassFile& file_;
  std::string_view content_;
  ByteReader in_;
  unsigned depth_;
};

}  // namespace

void ClassFile::describe(const Class& type, const std::function<Sink&()>& next) const {
  next().word(fmt::format("class file version {}.{}", big_endian<std::uint16_t>(bytes, 6),
                          big_endian<std::uint16_t>(bytes, 4)));
  if (type.details == 0) return;
  ByteReader in(bytes, type.details);
  for (const Attribute& attribute : read_attributes(in)) AttributeReader::describe(*this, attribute, next);
}

void ClassFile::describe(const Field& field, Sink& sink) const {
  ByteReader in(bytes, field.details);
  AttributeReader::describe_all(*this, in, sink, " ");
}

void ClassFile::describe(const Method& method, Sink& sink) const {
  ByteReader in(bytes, method.details);
  AttributeReader::describe_all(*this, in, sink, "\n");
}

}  // namespace rea::jvm
