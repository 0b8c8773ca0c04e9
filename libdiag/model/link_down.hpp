// Why a port's link last went down, as NVIDIA's firmware tells it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace diag {

struct LinkDownReason {
    enum class Kind : std::uint8_t {
        peer,         // the far end went away, or said so
        signal_lost,  // which a pulled far plug or a restart looks like too
        command,
        link_layer,
        bad_signal,
        module,
        unplugged,
    };

    Kind kind;
    std::string_view text;
};

// By its code in PDDR's link-down page. None for a code that tells nothing, or that is not known here.
std::optional<LinkDownReason> link_down_reason(std::optional<unsigned> code);
std::string_view name_of(LinkDownReason::Kind kind);

}  // namespace diag
