#include "host/job_settings.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/bits.hpp"
#include "core/files.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr unsigned nccl_default_class = 0;
constexpr unsigned ucx_default_class = 106;

std::string from_environment(const char* name) {
    const char* text = std::getenv(name);
    return text == nullptr ? "" : text;
}

// A library passes over a file that it cannot read.
std::string content_or_nothing(const std::string& path) {
    auto content = read_file(path, mebibyte);
    return content ? std::move(*content) : "";
}

// "mlx5", "=mlx5_0,mlx5_1:1" or "^mlx5_2": prefixes, or whole names, each perhaps with a port.
bool is_in_nccl_list(std::string_view list, const LocalPort& port) {
    const bool is_negated = list.starts_with('^');
    list.remove_prefix(is_negated ? 1 : 0);
    const bool is_exact = list.starts_with('=');
    list.remove_prefix(is_exact ? 1 : 0);

    const bool is_listed =
        list.empty() || std::ranges::any_of(split(list, ','), [&](std::string_view item) {
            const std::vector<std::string_view> parts = split(item, ':');
            const bool has_name =
                is_exact ? port.device == parts[0] : !parts[0].empty() && port.device.starts_with(parts[0]);
            return has_name && (parts.size() == 1 || parts[1].empty() || parse_decimal(parts[1]) == port.number);
        });
    return is_listed != is_negated;
}

// "all", "mlx5_0:1,mlx5_[2-3]:1" or "^mlx5_2:1".
bool is_in_ucx_list(std::string_view list, const LocalPort& port) {
    const bool is_negated = list.starts_with('^');
    list.remove_prefix(is_negated ? 1 : 0);

    const std::string name = fmt::format("{}:{}", port.device, port.number);
    const bool is_listed = std::ranges::any_of(split(list, ','), [&](std::string_view item) {
        const std::string pattern = std::string(trim(item)) + (item.find(':') == std::string_view::npos ? ":*" : "");
        return trim(item) == "all" || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
    return is_listed != is_negated;
}

}  // namespace

// The first to set a variable wins.
JobSettings JobSettings::read() {
    JobSettings settings;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const std::size_t equals = text.find('=');
        if ((text.starts_with("NCCL_") || text.starts_with("UCX_")) && equals != std::string_view::npos)
            settings.variables_.emplace(text.substr(0, equals), Variable{std::string(text.substr(equals + 1)), ""});
    }

    const std::string home = from_environment("HOME");
    if (const std::string own = from_environment("NCCL_CONF_FILE"); !own.empty()) {
        settings.add_nccl_file(own);
    } else if (!home.empty()) {
        settings.add_nccl_file(home + "/.nccl.conf");
    }
    settings.add_nccl_file("/etc/nccl.conf");

    for (const std::string& folder :
         {std::string("."), from_environment("UCX_CONFIG_DIR"), home, std::string("/etc/ucx")}) {
        if (!folder.empty()) settings.add_ucx_file(folder + "/ucx.conf");
    }
    return settings;
}

void JobSettings::add_nccl_file(const std::string& path) {
    const std::string content = content_or_nothing(path);
    for (std::string_view line : Lines(content)) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        if (const std::size_t equals = line.find('='); line.starts_with("NCCL_") && equals != std::string_view::npos)
            variables_.emplace(line.substr(0, equals), Variable{std::string(line.substr(equals + 1)), path});
    }
}

// Within one file, the last line wins.
void JobSettings::add_ucx_file(const std::string& path) {
    std::map<std::string, Variable> own;
    bool is_for_other_machines = false;

    const std::string content = normalize_text(content_or_nothing(path));
    for (const std::string_view whole : Lines(content)) {
        const std::string_view line = trim(whole.substr(0, whole.find(" ;")));
        const std::size_t equals = line.find('=');
        if (line.starts_with('[')) is_for_other_machines = false;
        if (equals == std::string_view::npos || line.starts_with('#') || line.starts_with(';')) continue;

        // A section that names a processor or a product is one of UCX's own, for special machines.
        const std::string name(trim(line.substr(0, equals)));
        if (!name.starts_with("UCX_")) is_for_other_machines = true;
        if (!is_for_other_machines) own[name] = {std::string(trim(line.substr(equals + 1))), path};
    }
    variables_.merge(own);
}

std::optional<std::string> JobSettings::text_of(const std::string& name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() || found->second.text.empty() ? std::nullopt : std::optional(found->second.text);
}

// "auto", -1 and the like leave the choice to the library. Like NCCL, it ignores what follows the number.
std::optional<SourcedValue> JobSettings::number_of(const std::string& name, JobLibrary library, unsigned most) const {
    const std::string text = text_of(name).value_or("");
    const std::vector<std::string_view> words = words_in(text);
    const auto value = words.empty() ? std::nullopt : parse_number(words[0]);
    if (!value || *value > most) return std::nullopt;
    return SourcedValue{name, static_cast<unsigned>(*value), library, variables_.at(name).file};
}

bool JobSettings::uses(JobLibrary library, const LocalPort& port) const {
    if (library == JobLibrary::ucx) return is_in_ucx_list(text_of("UCX_NET_DEVICES").value_or("all"), port);
    return text_of("NCCL_IB_DISABLE") != "1" && is_in_nccl_list(text_of("NCCL_IB_HCA").value_or(""), port);
}

bool JobSettings::configures_nccl() const {
    return std::ranges::any_of(variables_, [](const auto& entry) { return entry.first.starts_with("NCCL_IB_"); });
}

std::vector<SourcedValue> JobSettings::gid_indexes() const {
    std::vector<SourcedValue> indexes;
    for (const auto& [name, library] :
         {std::pair{"NCCL_IB_GID_INDEX", JobLibrary::nccl}, {"UCX_IB_GID_INDEX", JobLibrary::ucx}}) {
        if (const auto index = number_of(name, library, UINT16_MAX)) indexes.push_back(*index);
    }
    return indexes;
}

std::vector<SourcedValue> JobSettings::classes() const {
    const auto class_of = [&](const char* name, JobLibrary library, unsigned usual) {
        return number_of(name, library, UINT8_MAX).value_or(SourcedValue{name, usual, library, "", true});
    };

    std::vector classes{class_of("NCCL_IB_TC", JobLibrary::nccl, nccl_default_class)};
    if (const auto control = number_of("NCCL_IB_FIFO_TC", JobLibrary::nccl, UINT8_MAX)) classes.push_back(*control);
    classes.push_back(class_of("UCX_IB_TRAFFIC_CLASS", JobLibrary::ucx, ucx_default_class));
    return classes;
}

unsigned JobSettings::service_level() const {
    const auto nccl = number_of("NCCL_IB_SL", JobLibrary::nccl, 15);
    return (nccl ? nccl : number_of("UCX_IB_SL", JobLibrary::ucx, 15)).value_or(SourcedValue{}).value;
}

unsigned JobSettings::pkey_index() const {
    return number_of("NCCL_IB_PKEY", JobLibrary::nccl, UINT16_MAX).value_or(SourcedValue{}).value;
}

std::optional<std::uint16_t> JobSettings::pkey() const {
    const auto key = text_of("NCCL_IB_PKEY") ? std::nullopt : number_of("UCX_IB_PKEY", JobLibrary::ucx, UINT16_MAX);
    return key ? std::optional(static_cast<std::uint16_t>(key->value)) : std::nullopt;
}

// "10.1.0.0/16". NCCL ignores a range that it cannot read, or that is of the other family.
bool JobSettings::is_in_nccl_range(const Gid& gid) const {
    const std::string text = text_of("NCCL_IB_ADDR_RANGE").value_or("");
    const std::vector<std::string_view> parts = split(text, '/');
    const auto prefix = parse_gid(parts.front());
    const auto length = parse_decimal(parts.back());
    if (!prefix || !length || prefix->is_ipv4() != gid.is_ipv4() || *length > (gid.is_ipv4() ? 32U : 128U)) return true;

    const auto bit_count = static_cast<std::uint16_t>(*length + (gid.is_ipv4() ? 96U : 0U));
    for (std::uint16_t bit = 0; bit < bit_count; ++bit) {
        if (get(gid.bytes, {bit, 1}) != get(prefix->bytes, {bit, 1})) return false;
    }
    return true;
}

// It starts at index 0, and moves on to the first GID of its family, and then to the first that has its RoCE version.
std::optional<unsigned> JobSettings::nccl_gid_index(const std::vector<GidEntry>& table) const {
    if (number_of("NCCL_IB_GID_INDEX", JobLibrary::nccl, UINT16_MAX)) return std::nullopt;

    const auto version = number_of("NCCL_IB_ROCE_VERSION_NUM", JobLibrary::nccl, 2);
    std::optional<unsigned> first;
    for (const GidEntry& entry : table) {
        if (entry.gid.is_ipv4() == nccl_wants_ipv6() || entry.gid.is_link_local() || !is_in_nccl_range(entry.gid))
            continue;

        if (entry.roce_version == (version ? version->value : 2)) return entry.index;
        if (!first && entry.gid.is_ipv4()) first = entry.index;
    }
    return first.value_or(0);
}

}  // namespace diag
