// Replaces the identities in a snapshot's records, so that the checks still find the same.
#pragma once

#include <random>

#include "collect/pseudonyms.hpp"

namespace diag {

class Anonymizer {
public:
    // The snapshot must have its hosts. It loses its host pattern, which the new names do not need.
    explicit Anonymizer(Snapshot& snapshot);

    // GUIDs keep their order, so all must be noted and then numbered before any is replaced.
    void note_guids(const Value& value);
    void number_guids();

    Value replace_in(const Value& value, std::string_view field = "");

private:
    std::string replace_text(const std::string& text, std::string_view field);
    std::string replace_in_prose(std::string_view text);
    std::optional<std::string> replace_number(std::string_view word);
    Guid replace(Guid guid);
    Gid replace(const Gid& address);
    std::uint64_t replace_prefix(std::uint64_t prefix) { return replace(Gid::from(prefix, {})).prefix(); }

    Pseudonyms names_;
    std::map<Guid, Guid> guids_;
    std::map<std::pair<Gid, unsigned>, bool> flips_;  // for the bit after each prefix of an address
    std::random_device chance_;
};

}  // namespace diag
