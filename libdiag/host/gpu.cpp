#include "host/gpu.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

// The host bridge, each PCI bridge below it, and the function, as paths.
std::vector<std::string> way_to(const std::string& path) {
    std::vector<std::string> steps;
    for (std::size_t end = path.rfind("/pci"); end != std::string::npos;) {
        end = path.find('/', end + 1);
        steps.push_back(path.substr(0, end));
    }
    return steps;
}

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// None if that cannot be read: others than root get only the first 64 bytes of the configuration space.
std::optional<bool> redirects(const Directory& bridge) {
    constexpr unsigned acs = 0x0D, redirect_bits = 0x0C;
    const std::vector<std::uint8_t> config = bridge.bytes("config");
    std::size_t at = 0x100;
    if (config.size() < at) return std::nullopt;

    // The extended capabilities are a linked list, in little-endian words.
    for (unsigned hops = 0; at >= 0x100 && at + 8 <= config.size() && hops < 512; ++hops) {
        if (config[at] == acs && config[at + 1] == 0) return (config[at + 6] & redirect_bits) != 0;
        at = (config[at + 2] >> 4U | static_cast<unsigned>(config[at + 3]) << 4U) & ~3U;
    }
    return false;
}

}  // namespace

std::vector<std::string> find_gpus(const Directory& functions) {
    std::vector<std::string> gpus;
    for (const std::string& name : functions.names()) {
        const Directory function = functions / name;
        const std::uint64_t kind = function.number("class").value_or(0) >> 8;
        if (kind >> 8 != 0x03 && kind != 0x1200) continue;  // a display controller, or an accelerator
        // The board's own graphics are of another maker.
        if (const auto vendor = function.number("vendor"); vendor == 0x10DEU || vendor == 0x1002U)
            gpus.push_back(function.real_path());
    }
    return gpus;
}

std::optional<NearestGpu> nearest_gpu(const Directory& device, const std::vector<std::string>& gpus) {
    const std::vector<std::string> own = way_to((device / "device").real_path());
    enum Distance : std::uint8_t { one_switch, switches, host_bridge, numa_node, system };
    std::optional<std::tuple<Distance, std::size_t, std::size_t>> best;  // and the hops, and which GPU

    for (std::size_t at = 0; at < gpus.size() && !own.empty(); ++at) {
        const std::vector<std::string> other = way_to(gpus[at]);
        const auto shared = static_cast<std::size_t>(std::ranges::mismatch(own, other).in1 - own.begin());
        const std::size_t hops = own.size() + other.size() - (2 * shared);

        Distance distance = hops <= 4 ? one_switch : switches;
        if (shared == 1) distance = host_bridge;
        if (shared == 0)
            distance =
                device.text("device/numa_node") == device.elsewhere(gpus[at]).text("numa_node") ? numa_node : system;

        const std::tuple rank(distance, distance <= switches ? hops : 0, at);
        if (!best || rank < *best) best = rank;
    }

    if (!best) return std::nullopt;
    const auto [distance, hops, at] = *best;
    NearestGpu found{last_name(gpus[at]), std::array{"PIX", "PXB", "PHB", "NODE", "SYS"}.at(distance), {}, true};

    // Traffic that crosses the root complex anyway is not affected by ACS redirection.
    if (distance > switches) return found;
    const std::vector<std::string> other = way_to(gpus[at]);
    const auto shared = std::ranges::mismatch(own, other).in1 - own.begin();
    for (const std::vector<std::string>* way : {&own, &other}) {
        for (auto step = way->begin() + shared; step + 1 < way->end(); ++step) {
            const std::optional<bool> is_on = redirects(device.elsewhere(*step));
            found.acs_known = found.acs_known && is_on.has_value();
            if (is_on == true) found.redirecting.push_back(last_name(*step));
        }
    }
    return found;
}

}  // namespace diag
