#include "ibportstate/operations.hpp"

#include "cli/tool.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

using Action = PortChange::Action;
using Setting = PortChange::Setting;

struct SettingWord {
    std::string_view word;
    Setting setting;
    std::uint64_t least, most;
};

constexpr auto settings = std::to_array<SettingWord>({
    {"speed", Setting::speed, 0, 15},
    {"espeed", Setting::extended_speed, 0, 31},
    {"width", Setting::width, 0, 255},
    {"fdr10", Setting::fdr10, 0, 1},
    {"vls", Setting::vls, 0, 5},
    {"mtu", Setting::mtu, 1, 5},
    {"lid", Setting::lid, 1, 0xBFFF},
    {"smlid", Setting::sm_lid, 1, 0xBFFF},
    {"lmc", Setting::lmc, 0, 7},
    {"mkey", Setting::m_key, 0, UINT64_MAX},
    {"mkeylease", Setting::m_key_lease, 0, 0xFFFF},
    {"mkeyprot", Setting::m_key_protection, 0, 3},
});

constexpr std::array<std::pair<std::string_view, Action>, 9> actions{{{"query", Action::none},
                                                                      {"enable", Action::enable},
                                                                      {"reset", Action::enable},
                                                                      {"on", Action::enable_if_disabled},
                                                                      {"disable", Action::disable},
                                                                      {"off", Action::disable},
                                                                      {"down", Action::down},
                                                                      {"arm", Action::arm},
                                                                      {"active", Action::activate}}};

}  // namespace

PortChange parse_operations(std::span<const std::string> words) {
    PortChange change;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string word = lower_case(words[at]);
        if (const auto* action = std::ranges::find_if(actions, [&](const auto& each) { return each.first == word; });
            action != actions.end()) {
            if (change.action != Action::none && change.action != action->second)
                fail({Cause::bad_input, word + " contradicts the operation before it"});
            change.action = action->second;
            continue;
        }

        const auto* setting = std::ranges::find(settings, word, &SettingWord::word);
        // Do not echo a stray number: it could be a key.
        if (setting == settings.end())
            fail({Cause::bad_input, (parse_number(word) ? "a number" : quote(word)) + " is no operation",
                  "See 'man ibportstate'"});

        if (++at == words.size()) fail({Cause::bad_input, word + " needs a value"});
        const auto value = word == "mkey" ? key_from(words[at], "M_Key") : parse_number(words[at]);
        if (!value || *value < setting->least || *value > setting->most)
            fail({Cause::bad_input,
                  fmt::format("{} must be a number from {} to {}", word, setting->least, setting->most)});
        change.values[setting->setting] = *value;
    }
    return change;
}

}  // namespace diag::cli
