#include "core/config.hpp"

#include <fmt/format.h>

#include "core/settings_file.hpp"
#include "core/text.hpp"

namespace diag {

Result<Config> parse_config(std::string_view content, std::string_view file, const Log& log) {
    return capture([&] {
        Config config;
        for (const Setting& setting : parse_settings(content)) {
            const auto number = [&](std::uint64_t limit) {
                const auto value = parse_number(setting.value);
                if (!value || *value > limit) {
                    fail(setting.error(file, fmt::format("{} must be a number from 0 to {}", setting.key, limit)));
                }
                return *value;
            };

            const std::string key = setting.has_value ? setting.key : "";
            if (key == "ca") {
                config.device = setting.value;
            } else if (key == "port") {
                const auto port = static_cast<PortNumber>(number(max_port_number));
                config.port = port == 0 ? std::nullopt : std::optional(port);
            } else if (key == "timeout") {
                const milliseconds timeout(number(max_timeout_ms));
                config.timeout = timeout.count() == 0 ? Config{}.timeout : timeout;
            } else if (key == "mlx_epi") {
                const auto enabled = parse_boolean(setting.value);
                if (!enabled) fail(setting.error(file, "MLX_EPI must be true or false"));
                config.ask_fdr10 = *enabled;
            } else if (key == "host_pattern") {
                config.host_pattern = setting.value;
            } else if (key == "m_key_file") {
                config.m_key_file = setting.value;
            } else if (key == "mads_per_second") {
                config.mads_per_second = static_cast<unsigned>(number(max_mads_per_second));
            } else if (key == "m_key") {
                config.m_key = number(UINT64_MAX);
            } else if (key == "sa_key") {
                config.sa_key = number(UINT64_MAX);
            } else if (key != "nd_format") {  // the stock tools accept that one too
                log.notice(setting.error(file, "not a known setting; line ignored").message);
            }
        }
        return config;
    });
}

Result<Config> load_config(const std::string& path, const Log& log) {
    const auto content = read_file(path, max_settings_size);
    if (content) return parse_config(*content, path, log);
    const Cause cause = content.error().cause;
    if (cause != Cause::not_found && cause != Cause::no_access) return content.error();
    log.write(path == default_config_path ? Log::Level::verbose : Log::Level::notice,
              content.error().message + "; using the defaults");
    return Config{};
}

}  // namespace diag
