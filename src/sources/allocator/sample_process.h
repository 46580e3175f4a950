// The memory of a made-up job, laid out as tt-metal's is, for the tests and the fuzzer.
#pragma once

#include <elf.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

#include "model/address_space.h"
#include "sources/allocator/memory.h"

namespace ttmem::allocator {

class SampleProcess final : public Memory {
 public:
  // The library, the heap, and then a device's window, which is not listed.
  static constexpr Address kCode = 0x7f00'0000'0000, kRelocated = kCode + 0x1000, kVariables = kCode + 0x2000;
  static constexpr Address kHeap = kCode + 0x3000, kWindow = kHeap + 0x20000;
  static constexpr Bytes kBase = 0x1000, kCapacity = 0x10'0000, kBanks = 12;
  static constexpr uint64_t kFirstChipId = 0xc41b'0000;
  static constexpr size_t kDeviceOpen = 0x38, kDeviceMesh = 0x90, kImplTracker = 0x1f8,
                          kImplSubmeshes = 0x190;

  struct Mesh {
    Address address, impl, tracker, control;
    PerKind<Address> lists;
  };

  explicit SampleProcess(int chips = 2) {
    AddLibrary();
    const Address context = New(0x170), manager = New(0xc0), cluster = New(0x120);
    Set(kVariables + 0x40, {context});
    Set(context + 0xf0, {manager});
    Set(context + 0x120, {cluster});
    Set(cluster + 0x118, {NewDescriptor(chips)});
    for (int id = 0; id < chips; ++id) {
      const Address device = devices.emplace_back(New(0x290));
      PerKind<Address> lists;
      Set(device, {device_class_, context, 0, static_cast<Word>(id)});
      Set(device + kDeviceOpen, {1});
      Set(device + 0x248, {NewAllocator(lists)});
    }
    SetVector(manager + 0x80, devices);
  }

  Mesh OpenMesh(const std::vector<int>& chips, const Mesh* parent = nullptr) {
    Mesh mesh{New(0x20), New(0x2f0), New(0x50), New(0x20)};
    const Address view = New(0x10), places = New(0x190), manager = New(0x100);
    Set(mesh.address, {mesh_class_, mesh.address, mesh.control, mesh.impl});
    Set(mesh.control + 8, {1});
    Set(mesh.impl, {impl_class_});
    Set(mesh.impl + 0x68, {meshes_++, view});
    Set(view, {places});
    std::vector<Word> entries;
    for (const int chip : chips) {
      entries.insert(entries.end(), {devices[chip], 1});
      Set(devices[chip] + kDeviceMesh, {mesh.address, mesh.control});
    }
    SetVector(places + 0x178, entries);
    Set(mesh.impl + kImplTracker, {mesh.tracker});
    Set(mesh.tracker, {mesh.address});
    Set(mesh.tracker + 0x40, {manager, manager});
    Set(manager + 0x50, {mesh.address});
    SetVector(manager + 0x70, {NewAllocator(mesh.lists)});
    if (parent != nullptr) {
      Set(mesh.impl + 0x180, {parent->address, parent->control});
      SetVector(parent->impl + kImplSubmeshes, {mesh.address, mesh.control});
    }
    return mesh;
  }

  // It leaves all else as it was, as jemalloc's free() does.
  void Destroy(const Mesh& mesh) {
    Set(mesh.impl + kImplTracker, {0});
    Set(mesh.control + 8, {0});
  }

  // Loads a manager with one sub-device, and returns that one's list for L1.
  Address LoadSubDevice(const Mesh& mesh) {
    PerKind<Address> lists;
    const Address manager = New(0x100);
    SetVector(manager + 0x70, {NewAllocator(lists)});
    Set(mesh.tracker + 0x40, {manager});
    return lists[Kind::kL1];
  }

  // Addresses are relative to the base, and ascend.
  void Fill(Address list, const std::vector<Range>& taken, Range range = {0, kCapacity}) {
    std::array<std::vector<Word>, 6> columns;
    const auto add = [&](Bytes begin, Bytes end, Word allocated) {
      const Word slot = columns[0].size();
      const std::array<Word, 6> row{
          begin, end - begin, slot - 1, end == range.end ? ~Word{0} : slot + 1, allocated, 1};
      for (size_t column = 0; column < row.size() && begin < end; ++column)
        columns[column].push_back(row[column]);
    };
    Bytes reached = range.begin;
    for (const Range& block : taken) {
      add(reached, block.begin, 0);
      add(block.begin, reached = block.end, 1);
    }
    add(reached, range.end, 0);
    Set(list, {list_class_, range.size(), kBase, 32, 32, range.begin});
    for (size_t column = 0; column < columns.size(); ++column)
      SetVector(list + 0x40 + 24 * column, columns[column], column < 4 ? kWord : 1);
  }

  Word Get(Address address) const {
    Word word = 0;
    std::memcpy(&word, &bytes_.at(address - kCode), kWord);
    return word;
  }
  void Set(Address address, std::initializer_list<Word> words) {
    Put(address, words.begin(), words.size() * kWord);
  }
  Address top() const { return top_; }

  std::vector<Mapping> Mappings() override {
    const std::string path = "/lib/libtt_metal.so";
    return {{{kCode, kVariables - kCode}, 0, false, path},
            {{kVariables, kHeap - kVariables}, 0x2000, true, path},
            {{kHeap, kWindow - kHeap}, 0, true, ""}};
  }

  size_t Copy(std::span<const Extent> from, std::byte* to) override {
    size_t copied = 0;
    for (const Extent& extent : from) {
      if (extent.begin < kCode || extent.begin > kWindow || extent.size > kWindow - extent.begin)
        std::abort();
      if (before_copy) before_copy();
      std::memcpy(to + copied, bytes_.data() + (extent.begin - kCode), extent.size);
      copied += extent.size;
    }
    return copied;
  }

  std::vector<Address> devices;
  std::function<void()> before_copy;  // Of each extent: what the job does meanwhile.

 private:
  static constexpr Word kLoadFactor = 0x3f80'0000;

  void Put(Address address, const void* data, size_t size) {
    std::memcpy(&bytes_.at(address - kCode), data, size);
  }
  Address New(size_t size) { return std::exchange(top_, top_ + (size + 31) / 16 * 16); }

  void SetVector(Address address, const std::vector<Word>& items, size_t item_size = kWord) {
    const Address begin = New(items.size() * item_size), end = begin + items.size() * item_size;
    for (size_t i = 0; i < items.size(); ++i) Put(begin + i * item_size, &items[i], item_size);
    Set(address, {begin, end, end});
  }

  Word AddClass(size_t number, std::string_view name, uint8_t id_field = 0) {
    const Address text = kCode + 0x200 + number * 0x80, type = kRelocated + number * 0x100,
                  vtable = type + 0x20;
    const std::array<uint8_t, 8> getters{0x8b, 0x47, id_field, 0xc3, 0x0f, 0xb6, 0x47, kDeviceOpen};
    Put(text, name.data(), name.size());
    Put(text + 0x40, getters.data(), getters.size());
    Set(text + 0x48, {0xc3});
    Set(type, {0, text, 0, type, 0, 0, 0, text + 0x40, 0, 0, text + 0x44});
    return vtable;
  }

  void AddLibrary() {
    const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3},
                            .e_machine = EM_X86_64,
                            .e_phoff = sizeof(Elf64_Ehdr),
                            .e_phnum = 2};
    const std::array<Elf64_Phdr, 2> segments{
        {{.p_type = PT_GNU_RELRO, .p_vaddr = kRelocated - kCode, .p_memsz = 0x1000},
         {.p_type = PT_LOAD,
          .p_flags = PF_W,
          .p_vaddr = kRelocated - kCode,
          .p_filesz = 0x1800,
          .p_memsz = 0x2000}}};
    Put(kCode, &header, sizeof header);
    Put(kCode + sizeof header, segments.data(), sizeof segments);
    device_class_ = AddClass(0, "N2tt8tt_metal6DeviceE", 0x18);
    mesh_class_ = AddClass(1, "N2tt8tt_metal11distributed10MeshDeviceE");
    impl_class_ = AddClass(2, "N2tt8tt_metal11distributed14MeshDeviceImplE", 0x68);
    list_class_ = AddClass(3, "N2tt8tt_metal9allocator11FreeListOptE");
  }

  Address NewDescriptor(Word chips) {
    const Address descriptor = New(0x480);
    for (const size_t map : {0x0, 0x38, 0x70}) Set(descriptor + map + 0x20, {kLoadFactor});
    for (const size_t map : {0xd8, 0x1b8, 0x228, 0x260}) {
      Address next = 0;
      for (Word id = 0; id < chips; ++id) {
        const Address node = New(0x18);
        const Word value = map == 0xd8 ? id : map == 0x1b8 ? 3 : 2;  // Its device, an n150, a Wormhole.
        Set(node, {std::exchange(next, node), id | value << 32, kFirstChipId + id});
      }
      Set(descriptor + map + 0x10, {next, chips, kLoadFactor});
    }
    return descriptor;
  }

  Address NewAllocator(PerKind<Address>& lists) {
    const Address allocator = New(0x60);
    for (size_t kind = 0; kind < kKinds.size(); ++kind) {
      const Address manager = New(0x110), list = lists[kKinds[kind]] = New(0xd0);
      Set(allocator + 0x30 + kind * kWord, {manager});
      Set(manager, {kind < 2 ? kind : kind + 1, 0, 0, 0, kBanks, kLoadFactor});
      Set(manager + 0xf0, {manager + 0x100, 1, list});
      Fill(list, {});
    }
    return allocator;
  }

  std::vector<std::byte> bytes_{kWindow - kCode};
  Address top_ = kHeap;
  Word meshes_ = 0, device_class_ = 0, mesh_class_ = 0, impl_class_ = 0, list_class_ = 0;
};

}  // namespace ttmem::allocator
