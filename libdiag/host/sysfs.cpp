#include "host/sysfs.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "core/archive.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "host/thread_reader.hpp"

namespace diag {

std::optional<std::string> Directory::fetch_directly(Kind kind, const std::string& path) {
    if (kind == Kind::listing) {
        const auto names = list_directory(path);
        return names ? std::optional(join(*names, "/")) : std::nullopt;
    }
    if (kind == Kind::real_path) {
        std::error_code error;
        const std::string real = std::filesystem::canonical(path, error);
        return error ? std::nullopt : std::optional(real);
    }
    auto content = read_file(path, mebibyte);
    if (!content) return std::nullopt;
    if (kind == Kind::hex) return to_hex({reinterpret_cast<const std::uint8_t*>(content->data()), content->size()});
    if (kind == Kind::binary) std::ranges::replace(*content, '\0', ' ');
    return content->substr(0, content->find('\0'));
}

Directory Directory::replay(Recording recording, std::string path) {
    const auto fetch = [files = std::make_shared<Recording>(std::move(recording))](Kind kind, const std::string& file) {
        const auto found = files->find({kind, file});
        return found == files->end() ? std::nullopt : std::optional(found->second);
    };
    return {fetch, std::move(path)};
}

std::optional<std::string> Directory::text(std::string_view name) const {
    const auto content = fetch_(Kind::file, below(name));
    return content ? std::optional(std::string(trim(*content))) : std::nullopt;
}

std::optional<std::string> Directory::binary(std::string_view name) const { return fetch_(Kind::binary, below(name)); }

std::vector<std::uint8_t> Directory::bytes(std::string_view name) const {
    return from_hex(fetch_(Kind::hex, below(name)).value_or("")).value_or(std::vector<std::uint8_t>());
}

std::optional<std::uint64_t> Directory::number(std::string_view name) const {
    const std::string content = text(name).value_or("");
    return content.starts_with("0x") ? parse_hex(content) : parse_decimal(content);
}

std::vector<std::string> Directory::names() const {
    const std::string listing = fetch_(Kind::listing, path_).value_or("");
    if (listing.empty()) return {};
    const auto parts = split(listing, '/');
    return {parts.begin(), parts.end()};
}

Directory Sysfs::class_directory(std::string_view name) const {
    return Directory(Directory::fetch_directly, options_.root + "/class") / name;
}

bool Sysfs::excludes(const std::string& device) const {
    return std::ranges::any_of(options_.excluded, [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), device.c_str(), 0) == 0;
    });
}

std::vector<Result<Directory>> Sysfs::record(const std::vector<std::string>& devices, const Rehearsal& rehearse) const {
    std::vector<DeviceRead> reads;
    for (std::size_t index = 0; index < devices.size(); ++index) {
        reads.push_back({devices[index], options_.root + "/class/infiniband/" + devices[index],
                         [&rehearse, index](const Directory& files) { rehearse(files, index); }});
    }
    const ReadLimits limits{options_.time_limit, options_.deadline};
    return options_.isolate ? options_.isolate(reads, limits) : read_on_threads(reads, limits);
}

Error DeviceRead::stuck() const {
    return {Cause::timeout,
            device + ": reading its sysfs files does not finish",
            {"Look for firmware errors in dmesg", Advice::exclude_stuck_device}};
}

}  // namespace diag
