#include "gateway/parts/masker.h"

#include <algorithm>
#include <utility>

#include "base/base64.h"

namespace shell_execute::gateway {
namespace {

// A shorter form would match ordinary text.
constexpr size_t kMinBase64Form = 5;

// The result of matching a form against the start of a text.
struct PrefixMatch {
  size_t length = 0;    // The bytes matched, or 0 if there is no complete match.
  bool is_cut = false;  // The text ended in the middle of a possible match.
};

PrefixMatch MatchExactly(std::string_view text, std::string_view wanted) {
  if (text.starts_with(wanted)) return {.length = wanted.size()};
  return {.is_cut = wanted.starts_with(text)};
}

// `lead`, then the byte in hex of either case.
PrefixMatch MatchHex(std::string_view text, std::string_view lead, unsigned char byte) {
  const PrefixMatch start = MatchExactly(text, lead);
  if (start.length == 0) return start;
  size_t at = start.length;
  for (const int digit : {byte >> 4, byte & 15}) {
    if (at == text.size()) return {.is_cut = true};
    if (text[at] != "0123456789abcdef"[digit] && text[at] != "0123456789ABCDEF"[digit]) return {};
    ++at;
  }
  return {.length = at};
}

PrefixMatch MatchCharacter(std::string_view text, char wanted) {
  if (text.empty()) return {.is_cut = true};
  if (text[0] == '%') return MatchHex(text, "%", wanted);
  if (text[0] == '\\') {
    if (text.size() > 1 && text[1] == wanted && (wanted == '"' || wanted == '\\' || wanted == '/')) {
      return {.length = 2};
    }
    return MatchHex(text, "\\u00", wanted);
  }
  return {.length = text[0] == wanted || (wanted == ' ' && text[0] == '+') ? 1U : 0U};
}

// Encoders disagree on which characters to escape, so each may be escaped or not. `literal` is the escape
// character ('%' or a backslash) that this attempt treats as plain text.
PrefixMatch MatchEscaped(std::string_view text, std::string_view form, char literal) {
  size_t at = 0;
  for (const char wanted : form) {
    const std::string_view rest = text.substr(at);
    const bool is_literal = wanted == literal && rest.starts_with(literal);
    const PrefixMatch next = is_literal ? PrefixMatch{.length = 1} : MatchCharacter(rest, wanted);
    if (next.length == 0) return next;
    at += next.length;
  }
  return {.length = at};
}

PrefixMatch MatchForm(std::string_view text, std::string_view form) {
  PrefixMatch best = MatchExactly(text, form);
  for (const char literal : {'%', '\\'}) {
    const PrefixMatch next = MatchEscaped(text, form, literal);
    best = {std::max(best.length, next.length), best.is_cut || next.is_cut};
  }
  return best;
}

// The base64 characters that depend only on the secret, when it starts `offset` bytes into a 3-byte group.
std::string Base64Core(const std::string& secret, size_t offset) {
  const std::string text = ToBase64(std::string(offset, '\0') + secret);
  const size_t start = (offset * 8 + 5) / 6;
  return text.substr(start, (offset + secret.size()) * 8 / 6 - start);
}

size_t PairIndex(unsigned char first, unsigned char second) { return size_t{first} << 8 | second; }

}  // namespace

SecretForms::SecretForms(const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    forms_.push_back(secret);
    for (size_t offset = 0; offset < 3; ++offset) {
      std::string core = Base64Core(secret, offset);
      if (core.size() < kMinBase64Form) continue;
      forms_.push_back(core);
      std::ranges::replace(core, '+', '-');
      std::ranges::replace(core, '/', '_');
      forms_.push_back(core);
    }
  }
  std::ranges::sort(forms_);
  forms_.erase(std::unique(forms_.begin(), forms_.end()), forms_.end());

  for (const std::string& form : forms_) {
    for (const char first : {form[0], '%', '\\', '+'}) {
      for (int second = 0; second < 256; ++second) {
        const char pair[] = {first, static_cast<char>(second)};
        const PrefixMatch match = MatchForm({pair, 2}, form);
        if (match.length != 0 || match.is_cut) openings_.set(PairIndex(pair[0], pair[1]));
      }
    }
  }
}

size_t SecretForms::Overwrite(std::string_view text, std::string& masked) const {
  size_t unfinished = text.size();
  for (size_t at = 0; at < text.size(); ++at) {
    if (at + 1 < text.size() && !openings_[PairIndex(text[at], text[at + 1])]) continue;
    for (const std::string& form : forms_) {
      const PrefixMatch match = MatchForm(text.substr(at), form);
      std::fill_n(&masked[at], match.length, '*');
      if (match.is_cut) unfinished = std::min(unfinished, at);
    }
  }
  return unfinished;
}

std::string SecretForms::Mask(std::string_view text) const {
  std::string masked(text);
  Overwrite(text, masked);
  return masked;
}

std::string StreamMasker::Feed(std::string_view chunk) {
  held_ += chunk;
  std::string masked = std::move(held_masked_.append(chunk));
  const size_t ready = forms_->Overwrite(held_, masked);
  has_masked_ = has_masked_ || masked != held_;
  held_.erase(0, ready);
  held_masked_ = masked.substr(ready);
  masked.resize(ready);
  return masked;
}

std::string StreamMasker::Finish() {
  held_.clear();
  return std::exchange(held_masked_, {});
}

}  // namespace shell_execute::gateway
