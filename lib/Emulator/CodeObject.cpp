//===- CodeObject.cpp - Loads an HSACO ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CodeObject.h"

#include "llvm/Object/ELF.h"

#include <cstring>

namespace autosched::emulator {

namespace elf = llvm::ELF;
using ElfFile = llvm::object::ELF64LEFile;

/// The length of an image that ends with its section table, as linkers leave
/// it.
static size_t getImageSize(const ElfFile::Elf_Ehdr &header) {
  return header.e_shoff + size_t(header.e_shnum) * header.e_shentsize;
}

/// The steps of loading, which stop at the first that fails.
class CodeObject::Loader {
public:
  Loader(CodeObject &object, const Chip &chip, const ElfFile &file)
      : object(object), chip(chip), file(file) {}

  Status run() {
    for (auto step : {&Loader::readMetadata, &Loader::checkTarget,
                      &Loader::mapSegments, &Loader::readSymbols,
                      &Loader::relocate, &Loader::findKernels, &Loader::decode})
      if (!status.failed())
        (this->*step)();
    return status;
  }

private:
  /// Unwraps `value`, or records its error and returns an empty value.
  template <typename T>
  T take(llvm::Expected<T> value) {
    if (value)
      return *value;
    status = fail(Code::InvalidImage, "malformed code object: {0}",
                  llvm::toString(value.takeError()));
    return {};
  }

  void readMetadata() {
    llvm::StringRef note;
    for (const auto &segment : take(file.program_headers())) {
      if (segment.p_type != elf::PT_NOTE)
        continue;
      llvm::Error error = llvm::Error::success();
      for (const auto &entry : file.notes(segment, error))
        if (entry.getType() == elf::NT_AMDGPU_METADATA)
          note = entry.getDescAsStringRef(std::max<size_t>(segment.p_align, 4));
      // A damaged note is reported as a missing one.
      llvm::consumeError(std::move(error));
    }
    if (!status.failed())
      status = object.metadata.parse(note);
  }

  /// A feature that the code object names must be the device's.
  void checkTarget() {
    llvm::SmallVector<llvm::StringRef> parts;
    llvm::StringRef(object.metadata.target).split(parts, ':');
    bool matches =
        (file.getHeader().e_flags & elf::EF_AMDGPU_MACH) == chip.elfMachine &&
        llvm::all_of(llvm::drop_begin(parts), [&](llvm::StringRef feature) {
          return chip.features.contains(feature);
        });
    if (!matches)
      status = fail(Code::NoBinaryForGpu,
                    "the code object is for {0}, but the device is {1}{2}",
                    object.metadata.target, chip.name, chip.features);
  }

  void mapSegments() {
    auto isLoaded = [](auto &segment) {
      return segment.p_type == elf::PT_LOAD;
    };
    auto headers = take(file.program_headers());
    uint64_t size = 0;
    for (const auto &segment : llvm::make_filter_range(headers, isLoaded))
      size = std::max<uint64_t>(size, segment.p_vaddr + segment.p_memsz);
    constexpr uint64_t maxSize = uint64_t(1) << 28;
    object.segments = size <= maxSize ? object.memory.allocate(size) : nullptr;
    if (!object.segments) {
      status = fail(Code::OutOfMemory, "no room for a code object of {0} bytes",
                    size);
      return;
    }
    object.memory.markWritten(object.segments->address, size);
    for (const auto &segment : llvm::make_filter_range(headers, isLoaded)) {
      llvm::ArrayRef<uint8_t> contents = take(file.getSegmentContents(segment));
      if (uint8_t *bytes = locate(segment.p_vaddr, segment.p_memsz)) {
        std::memset(bytes, 0, segment.p_memsz);
        llvm::copy(contents.take_front(segment.p_memsz), bytes);
      }
    }
  }

  /// Returns the loaded bytes at an ELF address, or records an error.
  uint8_t *locate(uint64_t offset, uint64_t size) {
    uint64_t address = object.segments->address + offset;
    if (object.segments->contains(address, size))
      return object.segments->at(address);
    status = fail(Code::InvalidImage,
                  "malformed code object: no segment holds {0} bytes at {1:x}",
                  size, offset);
    return nullptr;
  }

  void readSymbols() {
    for (const auto &section : take(file.sections())) {
      if (section.sh_type != elf::SHT_DYNSYM)
        continue;
      symbols = take(file.symbols(&section));
      llvm::StringRef names = take(file.getStringTableForSymtab(section));
      for (const auto &symbol : symbols) {
        llvm::StringRef name = take(symbol.getName(names));
        if (symbol.isUndefined() && !name.empty())
          status =
              fail(Code::NoBinaryForGpu,
                   "the code object needs the undefined symbol '{0}'", name);
        symbolOffsets[name] = symbol.st_value;
      }
    }
  }

  void relocate() {
    for (const auto &section : take(file.sections()))
      if (section.sh_type == elf::SHT_RELA && section.sh_flags & elf::SHF_ALLOC)
        for (const auto &relocation : take(file.relas(section)))
          apply(relocation);
  }

  void apply(const ElfFile::Elf_Rela &relocation) {
    uint32_t type = relocation.getType(/*isMips64EL=*/false);
    uint32_t symbol = relocation.getSymbol(/*isMips64EL=*/false);
    uint64_t value = object.segments->address + relocation.r_addend;
    if (type == elf::R_AMDGPU_ABS64 && symbol < symbols.size())
      value += symbols[symbol].st_value;
    else if (type != elf::R_AMDGPU_RELATIVE64)
      status = fail(Code::NoBinaryForGpu, "unsupported relocation {0}",
                    file.getRelocationTypeName(type));
    if (uint8_t *bytes = locate(relocation.r_offset, sizeof(value)))
      std::memcpy(bytes, &value, sizeof(value));
  }

  void decode() {
    for (Kernel &kernel : object.metadata.kernels) {
      unsigned waveSize = kernel.getWaveSize();
      if (waveSize < chip.family.waveSize) {
        status = fail(Code::InvalidImage,
                      "kernel '{0}' has waves of {1} lanes, which {2} lacks",
                      kernel.name, waveSize, chip.name);
        return;
      }
      auto [entry, isNew] = object.programs.try_emplace(waveSize);
      kernel.program = &entry->second;
      if (isNew && !status.failed())
        decodeText(entry->second, waveSize);
    }
  }

  void decodeText(Program &program, unsigned waveSize) {
    for (const auto &segment : take(file.program_headers())) {
      if (segment.p_type != elf::PT_LOAD || !(segment.p_flags & elf::PF_X))
        continue;
      size_t size = std::min(segment.p_filesz, segment.p_memsz);
      if (uint8_t *bytes = locate(segment.p_vaddr, size))
        status = program.decode(chip, waveSize, {bytes, size},
                                object.segments->address + segment.p_vaddr);
      return;
    }
  }

  void findKernels() {
    for (Kernel &kernel : object.metadata.kernels) {
      auto symbol = symbolOffsets.find(kernel.descriptorSymbol);
      if (symbol == symbolOffsets.end()) {
        status = fail(Code::InvalidImage, "kernel '{0}' has no descriptor",
                      kernel.name);
        return;
      }
      const uint8_t *bytes = locate(symbol->second, sizeof(kernel.descriptor));
      if (!bytes)
        return;
      std::memcpy(&kernel.descriptor, bytes, sizeof(kernel.descriptor));
      kernel.entryAddress = object.segments->address + symbol->second +
                            kernel.descriptor.kernel_code_entry_byte_offset;
    }
  }

  CodeObject &object;
  const Chip &chip;
  const ElfFile &file;
  ElfFile::Elf_Sym_Range symbols;
  llvm::StringMap<uint64_t> symbolOffsets;
  Status status;
};

CodeObject::~CodeObject() {
  if (segments)
    memory.release(segments->address);
}

Status CodeObject::load(const Chip &chip, const void *image) {
  const auto *bytes = static_cast<const char *>(image);
  if (std::strncmp(bytes, elf::ElfMagic, 4) != 0)
    return fail(Code::InvalidImage, "the image is not an ELF file");
  ElfFile::Elf_Ehdr header;
  std::memcpy(&header, bytes, sizeof(header));
  if (header.e_machine != elf::EM_AMDGPU || header.e_type != elf::ET_DYN ||
      header.getFileClass() != elf::ELFCLASS64)
    return fail(Code::InvalidImage,
                "the image is not a linked AMDGPU code object");
  // ELF ABI version 0 is code object version 2.
  unsigned version = header.e_ident[elf::EI_ABIVERSION] + 2;
  if (version < 4 || version > 6)
    return fail(
        Code::NoBinaryForGpu,
        "the code object has version {0}, but only 4 to 6 are supported",
        version);

  // The copy is aligned, which LLVM's reader needs and HIP's callers do not
  // owe.
  std::string copy(bytes, getImageSize(header));
  llvm::Expected<ElfFile> file = ElfFile::create(copy);
  if (!file)
    return {Code::InvalidImage, llvm::toString(file.takeError())};
  return Loader(*this, chip, *file).run();
}

} // namespace autosched::emulator
