#include "preload/engines/onnx_outline.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "preload/sys/memory.h"
#include "preload/sys/syscall.h"
#include "schema/onnx_records.h"

namespace layertrace::engines::onnx {
namespace {

using Tag = schema::OutlineTag;

constexpr std::size_t kMostBytes = 32U << 20U;
constexpr int kMostDepth = 32;
constexpr std::string_view kScopesKey = "pkg.torch.onnx.name_scopes";

/// The messages of onnx.proto that are entered, and then the kinds of field that are copied.
enum class Type { kModel, kGraph, kNode, kAttribute, kTensor, kProperty, kText, kNumbers, kKey, kValue };

struct Field {
  Type message;
  std::uint64_t number;
  Type type;
  Tag tag{};
};

/// Any other field is passed over.
constexpr std::array<Field, 15> kFields{{
    {Type::kModel, 7, Type::kGraph},
    {Type::kGraph, 1, Type::kNode, Tag::kNode},
    {Type::kGraph, 5, Type::kTensor, Tag::kWeight},
    {Type::kNode, 1, Type::kText, Tag::kInput},
    {Type::kNode, 2, Type::kText, Tag::kOutput},
    {Type::kNode, 3, Type::kText, Tag::kName},
    {Type::kNode, 4, Type::kText, Tag::kOperator},
    {Type::kNode, 5, Type::kAttribute},
    {Type::kNode, 9, Type::kProperty},
    {Type::kAttribute, 6, Type::kGraph},
    {Type::kProperty, 1, Type::kKey},
    {Type::kProperty, 2, Type::kValue, Tag::kScopes},
    {Type::kTensor, 1, Type::kNumbers, Tag::kDimension},
    {Type::kTensor, 2, Type::kNumbers, Tag::kElementType},
    {Type::kTensor, 8, Type::kText, Tag::kName},
}};

class Copier {
 public:
  /// A file is read rather than mapped, since it may be cut short meanwhile.
  Copier(long descriptor, std::string_view bytes, std::span<char> out)
      : descriptor_(descriptor), window_(bytes), out_(out) {}

  bool copy_message(Type message, std::uint64_t end, int depth) {
    enum Wire { kVarint = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };
    bool is_scopes = false;
    while (sound_ && at_ < end) {
      const std::uint64_t key = varint();
      const auto* field = std::ranges::find_if(
          kFields, [&](const Field& known) { return known.message == message && known.number == key >> 3U; });
      const std::uint64_t wire = key & 7U;
      if (wire == kVarint) {
        const std::uint64_t number = varint();
        if (field != kFields.end() && field->type == Type::kNumbers) put_number(field->tag, number);
        continue;
      }
      const std::uint64_t size = wire == kSized ? varint() : wire == kFourBytes ? 4 : 8;
      if ((wire != kSized && wire != kFourBytes && wire != kEightBytes) || at_ > end || size > end - at_) return false;
      const std::uint64_t after = at_ + size;
      if (wire == kSized && field != kFields.end()) copy_field(*field, after, depth, is_scopes);
      at_ = after;
    }
    return sound_ && at_ == end;
  }

  std::size_t written = 0;
  std::size_t nodes = 0;

 private:
  void copy_field(const Field& field, std::uint64_t end, int depth, bool& is_scopes) {
    if (field.type == Type::kKey) {
      is_scopes =
          end - at_ == kScopesKey.size() && std::ranges::all_of(kScopesKey, [&](char one) { return next() == one; });
    } else if (field.type == Type::kNumbers) {
      while (sound_ && at_ < end) put_number(field.tag, varint());
    } else if (field.type == Type::kText || (field.type == Type::kValue && is_scopes)) {
      put(static_cast<char>(field.tag));
      while (sound_ && at_ < end) {
        const char letter = next();
        put(letter == '\n' ? ' ' : letter);
      }
      put('\n');
    } else if (field.type != Type::kValue) {
      nodes += field.tag == Tag::kNode ? 1 : 0;
      if (field.tag != Tag{}) put_line(field.tag, {});
      sound_ = depth < kMostDepth && copy_message(field.type, end, depth + 1);
      if (field.tag != Tag{}) put_line(Tag::kClose, {});
    }
  }

  char next() {
    if (at_ - window_start_ >= window_.size()) {
      const long count = sys::call(SYS_pread64, descriptor_, buffer_.data(), buffer_.size(), at_);
      sound_ &= count > 0;
      if (!sound_) return 0;
      window_ = {buffer_.data(), static_cast<std::size_t>(count)};
      window_start_ = at_;
    }
    return window_[at_++ - window_start_];
  }

  std::uint64_t varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(next());
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }

  void put(char letter) {
    sound_ &= written < out_.size();
    if (sound_) out_[written++] = letter;
  }

  void put_line(Tag tag, std::string_view text) {
    put(static_cast<char>(tag));
    for (const char letter : text) put(letter);
    put('\n');
  }

  void put_number(Tag tag, std::uint64_t number) {
    std::array<char, 20> digits{};
    put_line(tag, {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }

  long descriptor_;
  std::array<char, 1024> buffer_{};
  std::string_view window_;
  std::uint64_t window_start_ = 0;
  std::uint64_t at_ = 0;
  std::span<char> out_;
  bool sound_ = true;
};

}  // namespace

std::size_t size_of(const Model& model) {
  if (model.path == nullptr) return model.bytes.size();
  struct stat status {};
  return sys::status_of(model.path, status) && S_ISREG(status.st_mode) ? status.st_size : 0;
}

void Outline::read(const Model& model) {
  const std::size_t model_size = size_of(model);
  if (model_size == 0) return;
  const std::span<char> memory = sys::map_array<char>(kMostBytes);
  if (memory.empty()) return;
  const long descriptor =
      model.path == nullptr ? -1 : sys::call(SYS_openat, AT_FDCWD, model.path, O_RDONLY | O_CLOEXEC);
  Copier copier(descriptor, model.bytes, memory);
  if (copier.copy_message(Type::kModel, model_size, 0)) {
    text_ = {memory.data(), copier.written};
    nodes_ = copier.nodes;
  }
  if (descriptor >= 0) sys::call(SYS_close, descriptor);
  // What is used stays for good: a forked child must record it again.
  const std::size_t kept = sys::round_up_to_page(text_.size());
  if (kept < memory.size()) sys::unmap_memory(memory.data() + kept, memory.size() - kept);
}

}  // namespace layertrace::engines::onnx
