// Findings that somebody has seen, and set aside for a time.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/files.hpp"

namespace diag {

struct Acknowledgement {
    std::string id{};
    SetAside set_aside{};
    std::string evidence{};
    // How bad it was.
    Severity severity = Severity::warning;
    std::uint64_t places = 0;
    std::optional<double> shortfall{};             // between what was expected and what was there
    std::optional<double> amount{}, per_second{};  // of the counter that counted most

    static Acknowledgement of(const Finding& finding, SetAside set_aside);
    // More severe, at more places, further from what is expected, or counting four times as much and as fast.
    [[nodiscard]] bool is_outgrown_by(const Finding& finding) const;
};

// Marks the findings that an acknowledgement still covers, and moves them to the end.
void acknowledge(Diagnosis& diagnosis, const std::vector<Acknowledgement>& all, WallTime now);

inline constexpr std::size_t max_acknowledgements_size = 16 * mebibyte;
std::string to_acknowledgements_file(const std::vector<Acknowledgement>& all);
Result<std::vector<Acknowledgement>> parse_acknowledgements(std::string_view content, std::string_view file);

}  // namespace diag
