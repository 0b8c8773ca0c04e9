#include "host/sysfs.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <new>

#include "core/files.hpp"
#include "core/text.hpp"
#include "host/device_reader.hpp"

namespace diag {

std::optional<std::string> Directory::fetch_directly(Kind kind, const std::string& path) {
    if (kind == Kind::listing) {
        const auto names = list_directory(path);
        return names ? std::optional(join(*names, "/")) : std::nullopt;
    }
    if (kind == Kind::real_path) {
        std::error_code error;
        const std::string real = std::filesystem::canonical(path, error);
        if (error == std::errc::not_enough_memory) throw std::bad_alloc();
        return error ? std::nullopt : std::optional(real);
    }
    auto content = read_file(path, mebibyte);
    if (!content) return std::nullopt;
    return kind == Kind::bytes ? std::move(*content) : content->substr(0, content->find('\0'));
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

std::optional<std::string> Directory::binary(std::string_view name) const {
    auto content = fetch_(Kind::bytes, below(name));
    if (content) std::ranges::replace(*content, '\0', ' ');
    return content;
}

std::vector<std::uint8_t> Directory::bytes(std::string_view name) const {
    const std::string content = fetch_(Kind::bytes, below(name)).value_or("");
    return {content.begin(), content.end()};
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
    if (std::ranges::count(options_.withheld, device) != 0) return true;

    return std::ranges::any_of(options_.excluded, [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), device.c_str(), 0) == 0;
    });
}

std::vector<Result<Directory>> Sysfs::record(const std::vector<std::string>& devices,
                                             const FileLister& list_needed_files) const {
    std::vector<DeviceRead> reads;
    for (std::size_t index = 0; index < devices.size(); ++index) {
        reads.push_back({devices[index], options_.root + "/class/infiniband/" + devices[index],
                         [&list_needed_files, index](const Directory& files) { list_needed_files(files, index); }});
    }
    return read_on_threads(reads, {options_.time_limit, options_.deadline});
}

}  // namespace diag
