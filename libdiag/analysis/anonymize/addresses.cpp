#include "analysis/anonymize/addresses.hpp"

namespace diag {
namespace {

constexpr std::uint64_t first_guid = 0x0200'0000'0000'0001;  // locally administered, so no maker's

}  // namespace

AddressStandIns::AddressStandIns(const std::set<Guid>& guids) {
    for (const Guid guid : guids) replace(guid);
}

Guid AddressStandIns::replace(Guid guid) {
    return guid ? guids_.try_emplace(guid, Guid{first_guid + guids_.size()}).first->second : guid;
}

// Two addresses share as many leading bits afterwards as before, so subnets stay subnets.
Gid AddressStandIns::replace(const Gid& address) {
    if (address.is_zero()) return address;
    if (!address.is_ipv4() && address.prefix() == default_subnet_prefix)
        return Gid::from(address.prefix(), replace(address.guid()));

    // An address keeps its kind: IPv4 its first bit and with it unicast, the others their first byte.
    constexpr unsigned ipv4_start = 96;
    const bool is_local_ipv4 = address.is_ipv4() && address.bytes[12] == 169 && address.bytes[13] == 254;
    const unsigned of_ipv4 = ipv4_start + (is_local_ipv4 ? 16 : 3);
    const unsigned of_ipv6 = address.is_link_local() ? 10 : 8;

    Gid result = address;
    Gid prefix;
    for (unsigned bit = 0; bit < 128; ++bit) {
        const auto mask = static_cast<std::uint8_t>(0x80U >> (bit % 8));
        const unsigned first = address.is_ipv4() ? of_ipv4 : of_ipv6;
        // The first is always flipped, so that no address stays as it was.
        if (bit >= first && flips_.try_emplace({prefix, bit}, bit == first || (chance_() & 1U) != 0).first->second)
            result.bytes.at(bit / 8) ^= mask;
        if ((address.bytes.at(bit / 8) & mask) != 0) prefix.bytes.at(bit / 8) |= mask;
    }
    return result;
}

}  // namespace diag
