// The management classes, each described once.
#pragma once

#include <cstdint>
#include <optional>

#include "core/bits.hpp"

namespace diag {

enum class MadClass : std::uint8_t {
    subnet = 0x01,
    administration = 0x03,
    performance = 0x04,
    congestion_control = 0x21,
    subnet_directed = 0x81,
};

struct Keys {
    std::uint64_t m_key = 0;
    std::uint64_t sa_key = 0;
    std::uint64_t cc_key = 0;
};

struct MadClassSpec {
    enum class Interface : std::uint8_t { smi, gsi };

    std::uint8_t first, last;  // the class numbers that this row describes
    std::uint8_t version = 1;
    std::size_t payload_offset = 24;
    std::size_t payload_size = 232;
    Interface interface = Interface::gsi;
    std::uint64_t Keys::* key = nullptr;  // which key goes into `key_field`
    Field key_field{};
    bool rmpp = false;  // an answer can be shorter than one packet, or many packets long
    bool has_oui = false;
    unsigned window = 2;  // requests that one agent may hold
};

// A class that the table lacks has its payload after the common header.
const MadClassSpec& spec_of(MadClass mad_class);

inline bool is_smp(MadClass mad_class) { return spec_of(mad_class).interface == MadClassSpec::Interface::smi; }
inline std::size_t payload_offset(MadClass mad_class) { return spec_of(mad_class).payload_offset; }

}  // namespace diag
