#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace shell_execute::gateway {

// The encodings in which a server may echo a set of secrets: plain, percent-encoded, JSON-escaped, and base64
// at every alignment. The proxy and the broker mask with it. Threads may share one.
class SecretForms {
 public:
  explicit SecretForms(const std::vector<std::string>& secrets);

  [[nodiscard]] bool empty() const { return forms_.empty(); }

  // For a whole text, such as a header's value or an error.
  [[nodiscard]] std::string Mask(std::string_view text) const;

 private:
  friend class StreamMasker;

  // Overwrites in `masked` the secrets found in `text`. Returns where a possibly unfinished one starts, or
  // the size.
  size_t Overwrite(std::string_view text, std::string& masked) const;

  std::vector<std::string> forms_;
  std::bitset<size_t{256} * 256> openings_;  // The pairs of bytes with which a form can begin.
};

// Overwrites secrets in one stream with "*", so its length stays the same. It cannot see into compressed
// data.
class StreamMasker {
 public:
  // `forms` must outlive it.
  explicit StreamMasker(const SecretForms& forms) : forms_(&forms) {}

  // What can be sent on now: all but a tail that may be the start of a secret.
  std::string Feed(std::string_view chunk);

  // Returns the held tail at the end of the stream, and resets the masker.
  std::string Finish();

  [[nodiscard]] bool has_masked() const { return has_masked_; }

 private:
  const SecretForms* forms_;
  std::string held_;         // The held tail, unmasked.
  std::string held_masked_;  // The held tail, masked.
  bool has_masked_ = false;
};

}  // namespace shell_execute::gateway
