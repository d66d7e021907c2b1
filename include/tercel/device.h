#pragma once

#include <string>
#include <vector>

namespace tercel {

struct DeviceInfo {
  std::string name;         ///< What `SessionOptions::device` takes, such as "cpu".
  std::string description;  ///< The hardware, and how Tercel drives it.
};

/// The devices that really start on this machine.
std::vector<DeviceInfo> devices();

}  // namespace tercel
