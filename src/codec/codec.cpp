#include "codec/codec.h"

#include <openssl/evp.h>

#include <unordered_map>

#include "codec/fields.h"

namespace ttmem {
namespace codec {

std::string ToBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(std::to_address(bytes.begin())),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string FromBase64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  const size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  const bool whole = text.size() % 4 == 0 && text.size() < INT_MAX && padding <= 2 &&
                     EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                     reinterpret_cast<const unsigned char*>(std::to_address(text.begin())),
                                     static_cast<int>(text.size())) == std::ssize(bytes);
  if (!whole) throw Error("a table is not in base64");
  bytes.resize(bytes.size() - padding);
  return bytes;
}

namespace {

// Stores each frame once, and each stack as [frame, stack of its callers]. Stack 0 is the empty one.
class StackTable {
 public:
  size_t Of(const Stack& stack) {
    if (stack.empty()) return 0;
    if (const auto known = stack_ids_.find(stack.identity()); known != stack_ids_.end()) return known->second;
    const size_t callers = Of(stack.callers());
    const auto [frame, added] = frame_ids_.try_emplace(&stack.front(), frames.size());
    if (added) frames.push_back(Write(stack.front()));
    stacks.push_back({frame->second, callers});
    return stack_ids_[stack.identity()] = stacks.size();
  }

  json frames = json::array(), stacks = json::array();

 private:
  std::unordered_map<const void*, size_t> frame_ids_, stack_ids_;
};

// Stores once each of the values that facts share.
class SharedTable {
 public:
  size_t Of(const auto& value) {
    const auto [entry, added] = ids_.try_emplace(&value, values.size());
    if (added) values.push_back(Write(value));
    return entry->second;
  }

  json values = json::array();

 private:
  std::unordered_map<const void*, size_t> ids_;
};

// A job may have a million, so an entry has only what is set.
void WriteFacts(const std::vector<Facts>& all, json& record) {
  StackTable table;
  SharedTable texts, tensors;
  json& entries = record["facts"] = json::array();
  const Facts unset;
  const json defaults = Write(unset);
  for (const Facts& facts : all) {
    json entry = {table.Of(facts.site.frames), facts.site.scope};
    Fields<Facts>::Each(facts, [&](const char* name, const auto& field) {
      if (json written = Write(field); written != defaults.value(name, json()))
        entry[2][name] = std::move(written);
    });
    if (!facts.op->empty()) entry[2]["op"] = texts.Of(*facts.op);
    if (!facts.module->empty()) entry[2]["module"] = texts.Of(*facts.module);
    if (facts.tensor) entry[2]["tensor"] = tensors.Of(*facts.tensor);
    entries.push_back(std::move(entry));
  }
  record["texts"] = std::move(texts.values);
  record["tensors"] = std::move(tensors.values);
  record["frames"] = std::move(table.frames);
  record["stacks"] = std::move(table.stacks);
}

std::vector<Facts> ReadFacts(const json& record) {
  std::vector<std::shared_ptr<const Frame>> frames;
  for (const json& entry : record.at("frames")) {
    Frame frame;
    Read(entry, frame);
    frames.push_back(std::make_shared<const Frame>(std::move(frame)));
  }
  std::vector<Stack> stacks(1);
  for (const json& entry : record.at("stacks")) {
    stacks.push_back(Stack(frames.at(entry.at(0)), stacks.at(entry.at(1))));
  }
  std::vector<SharedText> texts;
  for (const json& entry : record.at("texts")) texts.emplace_back(entry.get<std::string>());
  std::vector<std::shared_ptr<const Tensor>> tensors;
  for (const json& entry : record.at("tensors")) {
    Tensor tensor;
    Read(entry, tensor);
    tensors.push_back(std::make_shared<const Tensor>(std::move(tensor)));
  }
  std::vector<Facts> all;
  all.reserve(record.at("facts").size());
  for (const json& entry : record.at("facts")) {
    Facts& facts = all.emplace_back(Facts{.site = {stacks.at(entry.at(0)), entry.at(1)}});
    if (entry.size() <= 2) continue;
    const json& more = entry[2];
    Read(more, facts);
    if (more.contains("op")) facts.op = texts.at(more["op"]);
    if (more.contains("module")) facts.module = texts.at(more["module"]);
    if (more.contains("tensor")) facts.tensor = tensors.at(more["tensor"]);
  }
  return all;
}

Job ReadJob(json record) {
  if (record.contains("sites")) return ReadFirstVersion(std::move(record));
  Job job;
  Read(record, job);
  if (record.contains("facts")) job.facts = ReadFacts(record);
  return job;
}

template <typename T>
T ReadPlain(const json& record) {
  T value;
  Read(record, value);
  return value;
}

std::string Text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

auto Decode(std::string_view text, const auto& read) {
  try {
    return read(json::parse(text));
  } catch (const json::exception& error) {
    throw Error(std::string("a record is damaged: ") + error.what());
  } catch (const std::out_of_range&) {
    throw Error("a record is damaged: it names a stack or a fact that it does not have");
  }
}

}  // namespace
}  // namespace codec

std::string Encode(const Job& job) {
  codec::json record = codec::Write(job);
  codec::WriteFacts(job.facts, record);
  return codec::Text(record);
}

std::string Encode(const Snapshot& snapshot) { return codec::Text(codec::Write(snapshot)); }

std::string Encode(const Past& past) { return codec::Text(codec::Write(past)); }

Past DecodePast(std::string_view text) { return codec::Decode(text, codec::ReadPlain<Past>); }

Job DecodeJob(std::string_view text) {
  Job job = codec::Decode(text, codec::ReadJob);
  Validate(job);
  return job;
}

Snapshot DecodeSnapshot(std::string_view text) {
  Snapshot snapshot = codec::Decode(text, codec::ReadPlain<Snapshot>);
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      if (holding.chip >= snapshot.chips.size()) throw Error("a snapshot names a chip that it does not have");
    }
  }
  return snapshot;
}

}  // namespace ttmem
