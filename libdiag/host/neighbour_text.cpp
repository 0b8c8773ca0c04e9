#include "host/neighbour_text.hpp"

#include <fmt/format.h>

#include "core/lines.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

std::optional<LinkAddress> parse_link_address(std::string_view text) {
    LinkAddress address;
    for (const std::string_view digits : split(text, ':')) {
        const auto byte = digits.size() == 2 ? parse_hex(digits) : std::nullopt;
        if (!byte) return std::nullopt;
        address.push_back(static_cast<std::uint8_t>(*byte));
    }
    // Ethernet, EUI-64 or IPoIB. Any other length was cut short, as /proc/net/arp does it.
    return address.size() == 6 || address.size() == 8 || address.size() == 20 ? std::optional(address) : std::nullopt;
}

}  // namespace

Result<std::vector<Neighbour>> parse_neighbours(std::string_view content, std::string_view file) {
    const std::string text = normalize_pasted_text(std::string(content));
    std::vector<Neighbour> table;
    std::size_t number = 0;
    for (const std::string_view line : Lines(text)) {
        ++number;
        const auto problem = [&](const std::string& what) {
            return Error{Cause::bad_input, fmt::format("{}:{}: {}", file, number, what),
                         "Save the table with: ip neigh > FILE"};
        };

        const std::vector<std::string_view> words = words_in(line);
        const auto address = words.empty() ? std::nullopt : parse_gid(words[0]);
        if (!address) continue;

        Neighbour entry{*address};
        for (std::size_t at = 1; at < words.size(); ++at) {
            const std::string word = lower_case(words[at]);
            const std::string_view value = at + 1 < words.size() ? words[at + 1] : "";
            if (word == "dev") {
                entry.netdev = value;
                ++at;
            } else if (word == "lladdr") {
                const auto link = parse_link_address(value);
                if (!link && !parse_gid(value))
                    return problem(quote(value) + " is no whole link address");  // a tunnel's is an IP address
                entry.link_address = link.value_or(LinkAddress());
            }
            for (unsigned state = 1; state <= static_cast<unsigned>(Neighbour::State::permanent); ++state) {
                if (word == name_of(static_cast<Neighbour::State>(state)))
                    entry.state = static_cast<Neighbour::State>(state);
            }
        }

        if (entry.netdev.empty() && entry.link_address.empty() && entry.state == Neighbour::State::none)
            return problem("this is no neighbour entry");
        table.push_back(std::move(entry));
    }
    return table;
}

}  // namespace diag
