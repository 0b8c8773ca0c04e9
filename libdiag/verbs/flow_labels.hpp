// How an adapter makes the UDP source port by which switches choose a RoCE packet's path.
#pragma once

#include <cstdint>
#include <random>

namespace diag {

struct FlowId {
    std::uint16_t source_port = 0;
    std::uint32_t label = 0;  // IPv6 carries it too
};

class FlowLabels {
public:
    explicit FlowLabels(std::uint32_t vendor = 0) : vendor_(vendor), first_label_(std::random_device()() % labels) {}

    // With other labels, and so other paths. On a connection, Soft-RoCE follows the label as hardware does.
    [[nodiscard]] FlowLabels for_connections() const { return FlowLabels(is_software() ? nvidia : vendor_); }

    // Soft-RoCE takes a datagram's port from the queue pair, and not from the flow label.
    [[nodiscard]] bool is_software() const { return vendor_ == soft_roce; }
    // Other makers' adapters leave the port to their firmware, or have one for all datagrams.
    [[nodiscard]] bool spreads() const {
        return is_software() || vendor_ == nvidia || vendor_ == huawei || vendor_ == alibaba;
    }

    // A label of 14 bits becomes the low bits of the port. 0 would leave the choice to the driver.
    [[nodiscard]] std::uint32_t label_of(std::size_t flow) const {
        return is_software() ? 0 : 1 + ((first_label_ + (static_cast<std::uint32_t>(flow) * 61)) % labels);
    }

    [[nodiscard]] FlowId id_of(std::size_t flow, std::uint32_t qp) const {
        // The top 14 bits of the kernel's multiplicative hash.
        const std::uint32_t low = is_software() ? qp * 0x61C88647U >> 18 : label_of(flow);
        return {static_cast<std::uint16_t>(first_source_port | low), label_of(flow)};
    }

private:
    static constexpr std::uint32_t soft_roce = 0xFFFFFF, nvidia = 0x02C9, huawei = 0x19E5, alibaba = 0x1DED;
    static constexpr std::uint32_t first_source_port = 0xC000, labels = 0x3FFF;

    std::uint32_t vendor_;
    std::uint32_t first_label_;
};

}  // namespace diag
