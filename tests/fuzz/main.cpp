// libFuzzer's way in. $FUZZ_TARGET names the target, whose seeds are written to the folder $FUZZ_CORPUS.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/environment.h"
#include "tests/fuzz/targets.h"

namespace {
void (*check)(std::string_view) = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto environment = shell_execute::Environment::OfThisProcess();
  for (const auto& target : shell_execute::fuzz::AllTargets()) {
    if (target.name != environment.Get("FUZZ_TARGET")) continue;
    check = target.check;
    for (size_t i = 0; i < target.seeds.size() && !environment.Get("FUZZ_CORPUS").empty(); ++i)
      std::ofstream(environment.Get("FUZZ_CORPUS") + "/seed-" + std::to_string(i)) << target.seeds[i];
    return 0;
  }
  std::fputs("Set FUZZ_TARGET to the name of a target, as scripts/fuzz does.\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check({reinterpret_cast<const char*>(data), size});
  return 0;
}
