// The table of the lines that are understood. A new kind of line is a row in shapes.cpp.
#pragma once

#include <optional>
#include <span>

#include "model/symptoms.hpp"

namespace diag::logs {

enum class Datum : std::uint8_t {
    host,
    device,  // perhaps with :PORT
    pci,
    setup_address,
    gid,
    lid,
    peer,  // a host's name or its set-up address
    peer_gid,
    peer_lid,
    status,
    syndrome,  // mlx5's own number for the status
    vendor_error,
    vendor_error_in_hex,
    waited_ms,
    ack_timeout,
};

// The value follows the words. All words in the table are in lower case.
struct Label {
    std::string_view words;
    Datum datum;
};

struct Clue {
    std::string_view words;
    Symptom symptom;
};

struct Shape {
    enum class Use : std::uint8_t {
        event,
        opening,   // an event that the process's next lines say more about
        detail,    // such a line
        setting,   // it holds for the process's later events
        last_gid,  // of the end that the setting before it named
        identity,  // it tells only about its host
    };

    std::string_view anchor;  // words that no other kind of line has
    Use use;
    Symptom symptom;  // unless the line has a status, or else a clue
    std::span<const Label> labels{};
    std::span<const Clue> clues{};  // the first that fits counts
};

std::span<const Shape> all_shapes();

// `vendor_error` is mlx5's.
Symptom symptom_of_status(unsigned status, std::optional<unsigned> vendor_error);
std::optional<unsigned> status_of_syndrome(unsigned syndrome);

}  // namespace diag::logs
