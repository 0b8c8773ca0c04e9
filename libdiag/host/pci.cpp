#include "host/pci.hpp"

#include <fnmatch.h>

#include <charconv>

#include "core/text.hpp"

namespace diag {
namespace {

PciLink link_in(const Directory& function, std::string address) {
    const auto speed = [&](const char* name) {
        const std::string text = function.text(name).value_or("");
        double value = 0;
        std::from_chars(text.data(), text.data() + text.size(), value);
        return value > 0 && value < 1e4 ? value : 0;
    };
    const auto lanes = [&](const char* name) { return static_cast<unsigned>(function.number(name).value_or(0)); };
    const auto errors = [&](const char* name) {  // the total is on the last line
        const std::string text = function.text(name).value_or("");
        return parse_decimal(text.substr(text.rfind(' ') + 1)).value_or(0);
    };
    return {std::move(address),          speed("current_link_speed"), speed("max_link_speed"),
            lanes("current_link_width"), lanes("max_link_width"),     errors("aer_dev_correctable"),
            errors("aer_dev_nonfatal"),  errors("aer_dev_fatal"),     function.text("aer_dev_fatal").has_value()};
}

}  // namespace

std::string uevent_value(const Directory& function, std::string_view key) {
    const std::string event = function.text("uevent").value_or("");
    for (const std::string_view line : split(event, '\n')) {
        if (line.starts_with(key) && line.substr(key.size()).starts_with('='))
            return std::string(line.substr(key.size() + 1));
    }
    return "";
}

std::string pci_address_in(const Directory& device) { return uevent_value(device / "device", "PCI_SLOT_NAME"); }

std::vector<PciLink> pci_path_in(const Directory& device) {
    std::vector<PciLink> ends{link_in(device / "device", pci_address_in(device))};
    for (std::string path = (device / "device").real_path(); path.find('/') != std::string::npos;) {
        path.erase(path.rfind('/'));
        const std::string name = path.substr(path.rfind('/') + 1);
        if (fnmatch("*:??:??.?", name.c_str(), 0) != 0) break;
        ends.push_back(link_in(device.elsewhere(path), name));
    }
    return ends;
}

}  // namespace diag
