// Sends one Set, to plant what ibsim's console cannot: forwarding entries, group members, services.
// Usage: send_set sa|ROUTE ATTRIBUTE MASK-OR-MODIFIER HEX-PAYLOAD
#include "core/text.hpp"
#include "mad/port_access.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

void run(const std::vector<std::string>& words) {
    Sysfs sysfs;
    const auto session = PortAccess{sysfs}.open(Purpose::subnet).or_throw();
    const Attribute attribute{static_cast<std::uint16_t>(*parse_number(words.at(2)))};
    const std::uint64_t number = *parse_number(words.at(3));
    Request request =
        words[1] == "sa"
            ? Request{session->sa_address().or_throw(), MadClass::administration, Method::set, attribute, 0, number}
            : smp_request({.route = DirectedRoute::parse(words[1]).or_throw()}, attribute,
                          static_cast<std::uint32_t>(number));
    request.method = Method::set;
    for (std::size_t at = 0; 2 * at < words.at(4).size(); ++at)
        request.payload.at(at) = static_cast<std::uint8_t>(*parse_hex(words[4].substr(2 * at, 2)));
    session->run(ask(session->engine(), request)).or_throw();
}

}  // namespace
}  // namespace diag

int main(int argc, char** argv) { diag::run({argv, argv + argc}); }
