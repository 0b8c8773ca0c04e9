// Makes the public calls that the examples leave out, and prints what they give or the cause of their failure.
// Usage: api_user resolve|counters TARGET [PORT]; api_user get TARGET CLASS ATTRIBUTE MODIFIER MASK HEX-PAYLOAD...
// A target is local, lid:N, guid:N, gid:ADDRESS or route:PORTS.
#include <diag/connection.hpp>
#include <iomanip>
#include <iostream>

namespace {

template <class T>
T number(const std::string& word) {
    return static_cast<T>(std::stoull(word, nullptr, 0));
}

diag::Target target_of(const std::string& word) {
    const std::string rest = word.substr(word.find(':') + 1);
    if (word.starts_with("lid:")) return diag::Target::lid(number<std::uint16_t>(rest));
    if (word.starts_with("guid:")) return diag::Target::guid(number<std::uint64_t>(rest));
    if (word.starts_with("gid:")) return diag::Target::gid(rest);
    return word.starts_with("route:") ? diag::Target::route(rest) : diag::Target();
}

void get(diag::Connection& connection, const std::vector<std::string>& words) {
    std::vector<diag::RawGet> requests;
    for (std::size_t at = 2; at < words.size(); at += 6) {
        diag::RawGet request{target_of(words[at]), number<std::uint8_t>(words.at(at + 1)),
                             number<std::uint16_t>(words.at(at + 2)), number<std::uint32_t>(words.at(at + 3))};
        request.component_mask = number<std::uint64_t>(words.at(at + 4));
        for (std::size_t digit = 0; digit + 1 < words.at(at + 5).size(); digit += 2)
            request.payload.push_back(number<std::uint8_t>("0x" + words[at + 5].substr(digit, 2)));
        requests.push_back(request);
    }
    for (const diag::RawAnswer& answer : connection.get(requests)) {
        std::cout << (answer.failure ? diag::name_of(answer.failure->cause()) : "answer") << ' ' << std::hex
                  << answer.status << ' ' << std::setfill('0');
        for (const unsigned byte : answer.payload) std::cout << std::setw(2) << byte;
        std::cout << '\n';
    }
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> words(argv, argv + argc);
    diag::Connection connection;
    connection.set_timeout(std::chrono::milliseconds(200));
    connection.set_m_key(0x1234);
    if (words.at(1) == "get") {
        get(connection, words);
    } else if (words[1] == "resolve") {
        const diag::PortAddress address = connection.resolve(target_of(words.at(2)));
        std::cout << address.gid.value_or("-") << ' ' << address.lid.value_or(0) << ' ' << address.port << '\n';
    } else {
        const auto port = argc > 3 ? std::optional(number<unsigned>(words[3])) : std::nullopt;
        for (const diag::PortCounter& counter : connection.read_counters(target_of(words.at(2)), port))
            std::cout << counter.name << ' ' << counter.value << '\n';
    }
} catch (const diag::Failure& failure) {
    std::cout << "failed " << diag::name_of(failure.cause()) << '\n';
    return 1;
}
