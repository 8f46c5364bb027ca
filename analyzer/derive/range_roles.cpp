#include "analyzer/derive/range_roles.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <string>
#include <vector>

#include "analyzer/model/engine_events.h"
#include "analyzer/model/words.h"

namespace layertrace::derive {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::size_t kLongestName = 256;

std::string text_of(std::string_view name) { return lower_case(name.substr(0, kLongestName)); }

bool is_letter(char letter) { return letter >= 'a' && letter <= 'z'; }

/// Runs of letters. There are at least two, which may be empty.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char letter : text) {
    if (is_letter(letter)) words.back() += letter;
    if (!is_letter(letter) && !words.back().empty()) words.emplace_back();
  }
  words.emplace_back();
  return words;
}

bool is_among(std::string_view word, Words words) { return std::ranges::find(words, word) != words.end(); }

/// Removes it from the text's beginning.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return {};
  text.remove_prefix(end - text.data());
  return number;
}

/// The number after a key that begins a word: "bs=4", "batch size: 4".
std::optional<std::uint64_t> value_of(std::string_view text, Words keys) {
  for (const std::string_view key : keys) {
    for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
      if (at != 0 && (is_letter(text[at - 1]) || text.substr(0, at).ends_with("padded_"))) continue;
      std::string_view rest = text.substr(at + key.size());
      rest.remove_prefix(std::min(rest.find_first_not_of("=: "), rest.size()));
      if (const auto number = take_number(rest)) return number;
    }
  }
  return {};
}

/// "request", "req 17" and "handle_request bs=4" do, and "request wait" does not.
bool names_a_request(std::string_view text) {
  constexpr std::string_view kSeparators = " _-#:=.[(";
  const auto skip = [&](std::string_view word) {
    if (!text.starts_with(word)) return false;
    text.remove_prefix(std::min(text.find_first_not_of(kSeparators, word.size()), text.size()));
    return true;
  };
  if (!skip("handle")) skip("process");
  if (!skip("request") && !(text.size() > 3 && !is_letter(text[3]) && skip("req"))) return text == "req";
  return text.empty() || text.substr(0, text.find(' ')).find_first_of("0123456789") != std::string_view::npos;
}

struct Share {
  std::uint64_t requests;
  std::optional<std::uint64_t> tokens;
};

/// "2(90)", or "2(sq90sk...)". Other forms of the brackets give no tokens.
std::optional<Share> share_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + key.size());
  const std::optional<std::uint64_t> requests = take_number(text);
  if (!requests || !text.starts_with('(')) return {};
  const bool is_detailed = text.starts_with("(sq");
  text.remove_prefix(is_detailed ? 3 : 1);
  Share share{*requests, take_number(text)};
  if (!is_detailed && !text.starts_with(')')) share.tokens.reset();
  return share;
}

}  // namespace

Role role_of(std::string_view domain, std::string_view name) {
  if (domain == kPassDomain || domain == kModuleDomain) return Role::kNone;
  // Old versions of PyTorch list the loader among the operators.
  if (domain == kOperatorDomain) return name.starts_with("enumerate(DataLoader)") ? Role::kInput : Role::kNone;
  const std::vector<std::string> words = words_of(text_of(name));
  std::string letters;
  for (const std::string& word : words) letters += word;
  const auto is_queue = [](const std::string& word) {
    return is_among(word, {"queue", "queued", "queueing", "queuing"});
  };
  if (std::ranges::any_of(words, is_queue)) return Role::kQueue;
  if (letters == "output" ||
      has_any(letters, {"postprocess", "detokenize", "writeoutput", "saveoutput", "writeresult", "saveresult"}))
    return Role::kOutput;
  if (letters == "input" ||
      has_any(letters,
              {"dataloader", "dataloading", "preprocess", "tokenize", "nextbatch", "getbatch", "fetchbatch"}) ||
      (is_among(words[0], {"load", "read"}) && is_among(words[1], {"batch", "input", "inputs", "image", "images"})))
    return Role::kInput;
  if (is_among(letters, {"compile", "compilation"}) || letters.ends_with("dynamotimed")) return Role::kCompile;
  return names_a_request(text_of(name)) ? Role::kRequest : Role::kNone;
}

std::optional<std::uint64_t> id_in(std::string_view name) {
  const std::size_t at = name.find_first_of("0123456789");
  if (at == std::string_view::npos) return {};
  std::string_view rest = name.substr(at);
  const std::optional<std::uint64_t> number = take_number(rest);
  const bool is_whole =
      rest.empty() || (std::isalnum(static_cast<unsigned char>(rest.front())) == 0 && rest.front() != '-');
  if (!is_whole || batch_label_of(name.substr(0, name.size() - rest.size())).size) return {};
  return number;
}

BatchLabel batch_label_of(std::string_view name) {
  const std::string text = text_of(name);
  const std::optional<Share> prompts = share_after(text, "context_");
  const std::optional<Share> answers = share_after(text, "_generation_");
  BatchLabel label;
  if (prompts && answers) {
    if (prompts->requests + answers->requests == 0) return label;
    label.size = prompts->requests + answers->requests;
    if (prompts->tokens && answers->tokens) label.tokens = *prompts->tokens + *answers->tokens;
    label.phase = prompts->requests != 0 ? Phase::kPrefill : Phase::kDecode;
    label.is_servers = true;
    return label;
  }
  label.size = value_of(text, {"bs", "batch_size", "batch size", "batchsize"});
  label.padded_size = value_of(text, {"padded", "padded_bs", "padded_batch_size", "padded to"});
  label.tokens = value_of(text, {"toks=", "tokens="});
  const std::vector<std::string> words = words_of(text);
  const std::string& word = words[words[0] == "step" ? 1 : 0];
  if (word == "prefill" || (word == "extend" && label.size)) label.phase = Phase::kPrefill;
  if (word == "decode") label.phase = Phase::kDecode;
  label.is_servers = text.starts_with("step[") && label.size;
  return label;
}

}  // namespace layertrace::derive
