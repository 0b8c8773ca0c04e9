// The PerfMgt attributes that hold counters, each as a list of named fields.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/counters/mad_source.hpp"

namespace diag {

struct CounterGroup {
    Attribute attribute;

    int first_field;  // libibmad's numbers for the optional groups; 0 for the two in the catalogue
    int end_field;

    [[nodiscard]] std::optional<Width> width() const;  // only for the two in the catalogue
    [[nodiscard]] bool is_samples_control() const { return attribute.id == 0x10; }
    [[nodiscard]] bool is_extended_speeds() const { return attribute.id == 0x1F; }
};

const CounterGroup& main_group(Width width);

std::span<const CounterGroup> optional_groups();
const CounterGroup& optional_group(std::uint16_t attribute);  // it must be one of those

// The other layout of the extended speeds group, for links with Reed-Solomon error correction.
const CounterGroup& reed_solomon_group();

struct CounterLine {
    enum class Role : std::uint8_t {
        counter,
        setting,      // not a count, such as PortSelect
        placeholder,  // a counter that the agent does not advertise, whose line the stock format has all the same
    };
    std::string name;

    Reading reading;
    Role role = Role::counter;
    std::optional<Counter> standard{};
    bool is_mask = false;
    int library_field = 0;  // libibmad's number for it, in an optional group
};

// The fields of an answer, in the stock tools' order and form.
std::vector<CounterLine> lines_of(const CounterGroup& group, const PerfPayload& payload, PerfCapabilities capabilities);

// The same for counters from another source: only those that it has.
std::vector<CounterLine> lines_of(Width width, PortNumber port, const CounterSet& counters);

// Adds one port's counters to a sum. Like an agent's own sum, each stops at its top.
void accumulate(PerfPayload& sum, const PerfPayload& port, Width width);

}  // namespace diag
