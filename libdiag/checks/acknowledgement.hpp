// Findings that somebody has seen, and set aside for a time.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/files.hpp"

namespace diag {

struct CableOfAcknowledgement {
    struct End {
        Guid node_guid{};
        PortNumber port = 0;
        std::string name{};
    };

    std::vector<End> ends{};
};

struct Acknowledgement {
    std::string id{};
    SetAside set_aside{};
    std::string evidence{};
    // How bad it was.
    Severity severity = Severity::warning;
    std::uint64_t places = 0;
    std::optional<double> shortfall{};             // between what was expected and what was there
    std::optional<double> amount{}, per_second{};  // of the counter that counted most
    std::vector<std::string> counters{};           // that counted at all

    // Where it was.
    std::vector<CableOfAcknowledgement> cables{};
    bool cables_lack_links = false;
    std::vector<std::string> checks{};  // that had a finding there

    // `all` are the findings of the same diagnosis.
    static Acknowledgement of(const Finding& finding, SetAside set_aside, const Findings& all = {});
    // More severe, at more places, further from what is expected, with another counter, or counting four times as much
    // and as fast.
    [[nodiscard]] bool is_outgrown_by(const Finding& finding) const;
};

// Marks the findings that one of `all` covers, and moves them to the end. One of a lost cable also covers what other
// checks make of that loss.
void acknowledge(Diagnosis& diagnosis, const Snapshot& snapshot, const std::vector<Acknowledgement>& all);

inline constexpr std::size_t max_acknowledgements_size = 16 * mebibyte;
std::string to_acknowledgements_file(const std::vector<Acknowledgement>& all);
Result<std::vector<Acknowledgement>> parse_acknowledgements(std::string_view content, std::string_view file);

}  // namespace diag
