#include "copies/move_detector.h"

#include <algorithm>
#include <unordered_set>

#include "base/paths.h"
#include "base/text.h"

namespace shell_execute::copies {
namespace {

constexpr size_t kSampledLines = 256;
constexpr size_t kLongestLine = 1024;
constexpr uint64_t kSearchedBytes = 16 << 20;

std::string StartOf(FileRange range, uint64_t bytes) {
  Result<std::string> text = ReadSpan({range.fd, range.offset, std::min(range.size, bytes)});
  return text.ok() ? *std::move(text) : "";
}

std::string SearchedTextOf(const TreeNode& node) {
  return node.file.valid() ? StartOf(node.span(), kSearchedBytes) : node.target;
}

// Calls `visit` with the hash and the size of each line that is not blank. Long lines are cut into pieces.
void ForEachLine(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, kLongestLine);
    const size_t size = std::min(piece.find('\n'), piece.size() - 1) + 1;
    if (const std::string_view line = Trim(piece.substr(0, size)); !line.empty())
      visit(std::hash<std::string_view>()(line), line.size());
    text.remove_prefix(size);
  }
}

}  // namespace

void MoveDetector::AddReplaced(const Copy& copy, const std::string& path, const ManifestEntry& wanted) {
  LineSample& sample = samples_[copy.InJail(path)];
  sample.is_deleted = !wanted.has_content();
  ForEachLine(StartOf(SpanOf(copy.OriginalAt(path), copy.pack()), kSampledLines * kLongestLine),
              [&](size_t hash, size_t size) {
                if (sample.lost.size() < kSampledLines && sample.lost.emplace(hash, size).second)
                  sample.bytes += size;
              });
  ForEachLine(StartOf(SpanOf(wanted, copy.pack()), kSearchedBytes),
              [&](size_t hash, size_t) { sample.lost.erase(hash); });
  for (const auto& [hash, size] : sample.lost) homes_.emplace(hash, 0);
}

void MoveDetector::AddUnapplied(const Copy& copy, const std::string& path) {
  if (samples_.empty()) return;
  const Result<TreeNode> node = TreeNode::OpenBelow(copy.tree(), path);
  if (!node.ok()) return;
  const std::string& seen = unapplied_.emplace_back(copy.InJail(path));
  if (!copy.OriginalAt(path).has_content()) added_by_name_.emplace(BaseName(seen), seen);
  ForEachLine(SearchedTextOf(*node), [&](size_t hash, size_t) {
    if (const auto home = homes_.find(hash); home != homes_.end()) home->second = unapplied_.size();
  });
}

void MoveDetector::AddReverted(const Copy& copy, const std::string& path, const TreeNode& on_host) {
  std::unordered_set<size_t> lacking;
  ForEachLine(StartOf(SpanOf(copy.OriginalAt(path), copy.pack()), kSearchedBytes), [&](size_t hash, size_t) {
    if (homes_.contains(hash)) lacking.insert(hash);
  });
  ForEachLine(SearchedTextOf(on_host), [&](size_t hash, size_t) { lacking.erase(hash); });
  unapplied_.push_back(copy.InJail(path));
  for (const size_t hash : lacking) homes_[hash] = unapplied_.size();
}

bool MoveDetector::HasLosses() const {
  for (const auto& [path, sample] : samples_) {
    size_t lost = 0;
    for (const auto& [hash, size] : sample.lost) lost += size;
    if (sample.IsMove(lost)) return true;
  }
  return false;
}

std::string MoveDetector::NewHomeOf(const std::string& replaced) const {
  const auto found = samples_.find(replaced);
  if (found == samples_.end()) return "";
  const LineSample& sample = found->second;
  if (const auto namesake = added_by_name_.find(BaseName(replaced));
      sample.is_deleted && namesake != added_by_name_.end())
    return namesake->second;

  std::map<size_t, size_t> bytes_by_home;
  size_t moved = 0;
  for (const auto& [hash, size] : sample.lost) {
    if (homes_.at(hash) == 0) continue;
    bytes_by_home[homes_.at(hash)] += size;
    moved += size;
  }
  if (!sample.IsMove(moved)) return "";
  return unapplied_
      [std::ranges::max_element(bytes_by_home, {}, [](const auto& home) { return home.second; })->first - 1];
}

}  // namespace shell_execute::copies
