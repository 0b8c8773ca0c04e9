// Requests and replies, and their form on the wire.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/bits.hpp"
#include "core/clock.hpp"
#include "mad/address.hpp"
#include "mad/classes.hpp"
#include "model/attributes.hpp"

namespace diag {

enum class Method : std::uint8_t { get = 0x01, set = 0x02, get_table = 0x12 };

inline constexpr std::uint32_t openib_oui = 0x001405;
inline constexpr std::size_t mad_size = 256;
inline constexpr std::size_t mad_header_size = 24;
using Mad = std::array<std::uint8_t, mad_size>;

namespace mad_field {
inline constexpr Field base_version{0, 8};
inline constexpr Field mad_class{8, 8};
inline constexpr Field class_version{16, 8};
inline constexpr Field is_response{24, 1};
inline constexpr Field method{25, 7};
inline constexpr Field status{32, 16};
inline constexpr Field hop_count{56, 8};
inline constexpr Field transaction{96, 32};  // the lower half: the kernel owns the upper
inline constexpr Field attribute{128, 16};
inline constexpr Field modifier{160, 32};

inline constexpr Field directed_lids{256, 32};
inline constexpr Field oui{296, 24};

inline constexpr Field sa_record_words{352, 16};
inline constexpr Field sa_component_mask{384, 64};
inline constexpr std::size_t initial_path_byte = 128;
}  // namespace mad_field

inline constexpr std::uint16_t status_busy = 0x01;
inline constexpr std::uint16_t status_redirect = 0x02;

// Trivially copyable, so it is safe as a temporary in a co_await expression.
struct Request {
    Address to{};
    MadClass mad_class = MadClass::subnet;
    Method method = Method::get;
    Attribute attribute{};
    std::uint32_t modifier = 0;
    std::uint64_t component_mask = 0;
    std::array<std::uint8_t, mad_size - mad_header_size> payload{};

    // A Get whose answer fails this check is asked again.
    bool (*is_plausible)(const Request&, Bytes payload) = nullptr;
    // The whole time to wait, if less than the engine's. Silence then says nothing about the agent.
    Duration time_limit = Duration::max();
    std::uint32_t oui = openib_oui;  // of a vendor class
    bool single = false;             // no second copy when it is overdue
    bool any_status = false;         // an error status is an answer too
    bool insist = false;             // send it even to an agent that has been given up
    bool probe = false;              // the engine's own, which may exceed the window
    Duration delay{};                // before it is first sent
};
static_assert(std::is_trivially_copyable_v<Request>);

struct Reply {
    std::vector<std::uint8_t> mad;

    [[nodiscard]] MadClass mad_class() const { return get_as<MadClass>(mad, mad_field::mad_class); }
    [[nodiscard]] Bytes payload() const {
        return Bytes(mad).subspan(std::min(mad.size(), payload_offset(mad_class())));
    }
};

Mad encode(const Request& request, std::uint32_t transaction, const Keys& keys);

// Without the direction bit of a directed reply.
std::uint16_t status_of(Bytes mad);

// What a status other than 0 means, as an error without a place.
Error status_error(MadClass mad_class, std::uint16_t status);

// "PortInfo at LID 7".
std::string to_string(const Request& request);

}  // namespace diag
