// Requests to the kernel over netlink, through libmnl.
#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/bits.hpp"
#include "core/error.hpp"

struct mnl_socket;

namespace diag {

// The attributes of a message or of a nest. A getter gives nothing for one that is missing or has the wrong size.
class NetlinkAttributes {
public:
    explicit NetlinkAttributes(Bytes payload);

    [[nodiscard]] std::optional<Bytes> bytes(unsigned type) const;
    [[nodiscard]] std::optional<std::uint64_t> number(unsigned type) const;  // of 1, 2, 4 or 8 bytes
    [[nodiscard]] std::optional<std::string> text(unsigned type) const;
    [[nodiscard]] NetlinkAttributes nest(unsigned type) const {
        return NetlinkAttributes(bytes(type).value_or(Bytes()));
    }
    [[nodiscard]] const std::vector<std::pair<unsigned, Bytes>>& all() const { return all_; }
    // The entries of the table that `type` holds.
    [[nodiscard]] std::vector<NetlinkAttributes> entries(unsigned type) const;

private:
    std::vector<std::pair<unsigned, Bytes>> all_;
};

template <class Struct>
Bytes bytes_of(const Struct& value) {
    return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

// What `bytes` lacks of the struct is 0.
template <class Struct>
Struct struct_in(Bytes bytes) {
    Struct value{};
    copy_from(bytes, 0, {reinterpret_cast<std::uint8_t*>(&value), sizeof value});
    return value;
}

class Netlink {
public:
    struct Query {
        unsigned type;
        bool dump = true;
        Bytes header{};
        std::vector<std::pair<unsigned, Bytes>> attributes{};
    };

    static Result<Netlink> open(int bus);
    // Calls `each` with the payload of every message of the answer.
    Result<void> ask(const Query& query, const std::function<void(Bytes)>& each);

private:
    explicit Netlink(mnl_socket* socket);

    std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
    unsigned sequence_ = 0;
};

}  // namespace diag
