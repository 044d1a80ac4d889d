#pragma once

// Masks secrets in the responses of an origin that has a credential, for ProxyExchange. All throw
// `ProxyFailure`.

#include <deque>

#include "gateway/http/http.h"
#include "gateway/parts/masker.h"

namespace shell_execute::gateway {

// For one request and its response.
class ResponseMasker {
 public:
  // No form of a secret is longer than `margin`.
  ResponseMasker(const SecretForms& forms, uint64_t margin)
      : forms_(forms), masker_(forms), margin_(margin) {}

  // Rewrites the request so that its response can be searched. Range requests could reveal a secret piece by
  // piece, so a range is widened by the margin here, and narrowed again after masking.
  void Prepare(Head& request);

  // Throws for a body that cannot be searched. Corrects `length` for a range.
  void Admit(Head& response, std::optional<uint64_t>& length, bool has_body);

  void Mask(Head& response) const;
  void Mask(std::vector<Header>& fields) const;
  std::string MaskBody(std::string_view bytes, bool last);
  [[nodiscard]] bool has_masked_body() const { return masker_.has_masked(); }

 private:
  struct ByteRange {
    std::optional<uint64_t> first;  // If unset, `last` is how many bytes to take from the end.
    std::optional<uint64_t> last;
  };

  static std::optional<ByteRange> ParseRange(std::string_view text);
  void Narrow(Head& response, std::optional<uint64_t>& length);

  const SecretForms& forms_;
  StreamMasker masker_;
  uint64_t margin_;
  std::optional<ByteRange> asked_;
  uint64_t to_skip_ = 0;
  uint64_t to_keep_ = UINT64_MAX;
};

// Masks what a WebSocket server sends. A secret may span the frames of a message, and the end of a message
// must not be held back.
class FrameMasker {
 public:
  explicit FrameMasker(const SecretForms& forms) : forms_(forms), masker_(forms) {}

  // Takes what it can use from the front of `input`.
  std::string Feed(std::string& input);

 private:
  // Bytes that go between those of the messages: a frame's header, or a whole control frame.
  struct Insertion {
    uint64_t offset = 0;
    std::string bytes;
  };

  bool TakeHeader(std::string_view& input);
  void Emit(std::string_view masked, std::string& output);

  const SecretForms& forms_;
  StreamMasker masker_;
  std::deque<Insertion> insertions_;
  uint64_t fed_ = 0;
  uint64_t emitted_ = 0;
  uint64_t left_in_frame_ = 0;
  bool ends_message_ = false;
};

}  // namespace shell_execute::gateway
