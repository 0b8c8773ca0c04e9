#include "host/system_status.hpp"

#include <unistd.h>

#include <array>

#include "core/files.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"

namespace diag {

std::string host_and_domain() {
    std::array<char, 128> domain{};
    const bool has_domain = getdomainname(domain.data(), domain.size() - 1) == 0 && domain[0] != 0;
    return has_domain ? host_name() + "." + domain.data() : host_name();
}

std::vector<Processor> parse_cpuinfo(std::string_view text) {
    std::vector<Processor> processors;
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t colon = line.find(':');
        if (colon == std::string_view::npos) continue;
        const std::string_view name = trim(line.substr(0, colon));
        const std::string_view value = trim(line.substr(colon + 1));
        if (name == "processor") processors.emplace_back();
        if (processors.empty()) continue;
        if (name == "model name") processors.back().model = value;
        if (name == "cpu MHz") processors.back().mhz = value;
    }
    return processors;
}

Result<std::vector<Processor>> read_processors() {
    const auto text = read_file("/proc/cpuinfo", 64 * mebibyte);
    if (!text) return text.error();
    return parse_cpuinfo(*text);
}

}  // namespace diag
