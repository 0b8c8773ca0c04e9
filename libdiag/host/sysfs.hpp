// Reads sysfs so that one stuck device cannot hang the caller.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/error.hpp"

namespace diag {

// The files below one directory. Whatever cannot be read is absent.
class Directory {
public:
    enum class Kind : std::uint8_t { file, bytes, listing, real_path };
    using Source = std::optional<std::string> (*)(Kind kind, const std::string& path);
    using Fetch = std::function<std::optional<std::string>(Kind kind, const std::string& path)>;

    using Recording = std::map<std::pair<Kind, std::string>, std::string>;  // by path

    static std::optional<std::string> fetch_directly(Kind kind, const std::string& path);
    static Directory replay(Recording recording, std::string path);

    Directory(Fetch fetch, std::string path) : fetch_(std::move(fetch)), path_(std::move(path)) {}

    Directory operator/(std::string_view name) const { return {fetch_, below(name)}; }
    [[nodiscard]] std::optional<std::string> text(std::string_view name) const;  // trimmed
    [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
    [[nodiscard]] std::vector<std::string> names() const;                          // in natural order
    [[nodiscard]] std::optional<std::string> binary(std::string_view name) const;  // with blanks for its zero bytes
    [[nodiscard]] std::vector<std::uint8_t> bytes(std::string_view name) const;
    [[nodiscard]] std::string real_path() const { return fetch_(Kind::real_path, path_).value_or(""); }
    // Another directory, read under the same protection.
    [[nodiscard]] Directory elsewhere(std::string path) const { return {fetch_, std::move(path)}; }

private:
    [[nodiscard]] std::string below(std::string_view name) const { return path_ + "/" + std::string(name); }

    Fetch fetch_;
    std::string path_;
};

struct SysfsOptions {
    std::string root = "/sys";
    std::vector<std::string> excluded{};  // shell patterns of device names that are never touched
    milliseconds time_limit{5000};        // how long a device may take over one file
    Instant deadline = Instant::max();
    std::vector<std::string> withheld{};  // devices that are left out since a container was not given them
};

// A read of a sick adapter can sleep in the kernel, where no signal ends it. So a reader first runs on a thread, which
// records the files, and then again here on that record. It must depend on nothing but its arguments and the files.
class Sysfs {
public:
    explicit Sysfs(SysfsOptions options = {}) : options_(std::move(options)) {}

    [[nodiscard]] const SysfsOptions& options() const { return options_; }
    void set_deadline(Instant deadline) { options_.deadline = deadline; }
    void set_withheld(std::vector<std::string> devices) { options_.withheld = std::move(devices); }

    // For what no driver serves, such as class/infiniband_mad: read directly.
    [[nodiscard]] Directory class_directory(std::string_view name) const;
    [[nodiscard]] bool excludes(const std::string& device) const;

    // Runs `reader(directory, index)` for each of `devices`, all at once.
    template <class Reader>
    auto read_devices(const std::vector<std::string>& devices, const Reader& reader) {
        using Outcome = std::invoke_result_t<Reader, const Directory&, std::size_t>;
        std::vector<Result<Outcome>> values;
        const auto list_needed_files = [&](const Directory& directory, std::size_t index) { reader(directory, index); };
        for (const Result<Directory>& files : record(devices, list_needed_files)) {
            values.push_back(files ? Result<Outcome>(reader(*files, values.size())) : files.error());
        }
        return values;
    }

    template <class Reader>
    auto read_device(const std::string& device, const Reader& reader) {
        const auto only = [&](const Directory& directory, std::size_t) { return reader(directory); };
        return std::move(read_devices({device}, only).front());
    }

private:
    using FileLister = std::function<void(const Directory&, std::size_t)>;
    [[nodiscard]] std::vector<Result<Directory>> record(const std::vector<std::string>& devices,
                                                        const FileLister& list_needed_files) const;

    SysfsOptions options_;
};

}  // namespace diag
