// The kernel's interfaces behind EthernetDevice. Each can block.
#pragma once

#include "host/ethernet.hpp"

namespace diag {

EthernetSettings query_settings(const std::string& netdev);
std::vector<HealthReporter> query_health(const std::string& netdev);
IpSettings query_ip(const std::string& netdev);
std::string query_module(const std::string& netdev, std::optional<std::uint32_t> page);  // in hex
std::string query_statistics(const std::string& netdev);  // a line of "name: value" for each

}  // namespace diag
