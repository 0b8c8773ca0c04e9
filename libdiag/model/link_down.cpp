#include "model/link_down.hpp"

#include <algorithm>
#include <array>

namespace diag {

std::optional<LinkDownReason> link_down_reason(std::optional<unsigned> code) {
    using enum LinkDownReason::Kind;
    struct Codes {
        unsigned first, last;
        LinkDownReason reason;
    };
    constexpr auto table = std::to_array<Codes>({
        {2, 2, {bad_signal, "the bit error rate was too high"}},
        {3, 6, {signal_lost, "the receiver lost the signal"}},
        {9, 9, {bad_signal, "there were too many minor errors"}},
        {10, 10, {bad_signal, "a retransmission timed out"}},
        {11, 11, {link_layer, "the link's heartbeat failed"}},
        {12, 12, {link_layer, "the far end gave no more credits"}},
        {13, 13, {bad_signal, "too many packets were damaged"}},
        {14, 14, {link_layer, "the receive buffer overran"}},
        {15, 15, {command, "a command took it down"}},
        {16, 16, {command, "a command took it down, while its bit error rate was high"}},
        {17, 17, {command, "a command took it down"}},
        {18, 18, {command, "a command took it down, while its bit error rate was high"}},
        {20, 20, {peer, "the far end signalled a fault"}},
        {21, 21, {peer, "the far end began to train anew"}},
        {22, 22, {command, "a command took it down"}},
        {23, 23, {unplugged, "the cable was unplugged"}},
        {24, 24, {module, "the module could not be read"}},
        {25, 25, {module, "the module was too hot"}},
        {26, 26, {module, "the module drew too much current"}},
        {27, 27, {module, "the module needed more power than the port has"}},
        {28, 30, {bad_signal, "the bit error rate passed the switch's limit"}},
        {31, 31, {link_layer, "the far end gave no more credits"}},
        {32, 32, {peer, "the far end went to sleep"}},
        {33, 34, {peer, "the far end was disabled"}},
        {35, 35, {peer, "the far end was too hot"}},
        {36, 36, {peer, "the far end was forced down"}},
        {37, 37, {peer, "the far end was reset"}},
        {39, 39, {bad_signal, "there were too many retransmissions"}},
        {43, 43, {bad_signal, "the link had to recover too often"}},
        {45, 45, {bad_signal, "errors cost too much of the bandwidth"}},
        {46, 46, {module, "the module's laser failed"}},
        {47, 47, {bad_signal, "there were too many symbol errors"}},
        {58, 58, {bad_signal, "errors cost too much of the bandwidth"}},
        {60, 60, {module, "the module was reset"}},
    });

    const auto* found =
        std::ranges::find_if(table, [&](const Codes& codes) { return code >= codes.first && code <= codes.last; });
    return found == table.end() ? std::nullopt : std::optional(found->reason);
}

std::string_view name_of(LinkDownReason::Kind kind) {
    constexpr auto names = std::to_array<std::string_view>(
        {"peer", "signal_lost", "command", "link_layer", "bad_signal", "module", "unplugged"});
    return names.at(static_cast<std::size_t>(kind));
}

}  // namespace diag
