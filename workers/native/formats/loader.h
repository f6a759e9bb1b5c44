#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "workers/native/image.h"

namespace rea::native {

using Unread = analysis::UnreadPart::Kind;

// The bytes of each program in `file`: the whole of it, or the slices of a universal Mach-O.
std::vector<std::string_view> split_slices(std::string_view file);

// Reads one ELF, Mach-O or PE program. Damage that leaves something to read becomes a limitation;
// any other throws a Failure.
std::unique_ptr<Image> load_image(std::string_view bytes);

// The formats' own halves of load_image.
void load_elf(Image& image);
void load_macho(Image& image);
void load_pe(Image& image);

// `why` completes "The file cannot be read as FORMAT: ...".
[[noreturn]] void throw_malformed(std::string_view format, std::string_view why);

// Adds a hint for each function that the DWARF call frame records in `bytes` cover.
void read_call_frames(Image& image, Address address, std::string_view bytes);

// Names the classes, protocols and methods that Objective-C metadata describes.
void read_objc_names(Image& image);

// Fills in `image.go`, and adds a name and a hint for each function of a Go program.
void read_go_table(Image& image);

// Adds the functions, names and constants of a Linux kernel, and the patchable code of it or of a module.
void read_linux_kernel(Image& image);
// Whether a section of a kernel or module lists places in its code, to patch or unwind, or its imports.
bool is_list_for_kernel(std::string_view section);

// Notes what a Mach-O code signature grants. Its trust is not evaluated.
void read_code_signature(Image& image, std::string_view signature);

}  // namespace rea::native
