#pragma once

#include <sys/utsname.h>

#include <string>

namespace shell_execute {

inline std::string NameOfThisHost() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace shell_execute
