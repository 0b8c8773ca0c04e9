// What the engine needs of a port: libibumad in the product, a script on virtual time in tests.
#pragma once

#include <optional>

#include "mad/packet.hpp"

namespace diag {

struct Arrival {
    Bytes mad;               // valid until the next receive
    bool timed_out = false;  // `mad` is then the header of a request that nobody answered
    Address from{};
};

class Transport {
public:
    Transport() = default;
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    virtual ~Transport() = default;

    [[nodiscard]] virtual Instant now() const = 0;

    // Makes the class usable, or says why this port cannot carry it. send does this itself when it must.
    virtual Result<void> enable(MadClass mad_class) = 0;

    // Repeats the MAD `retries` times, `timeout` apart, until it is answered. A timeout of 0 expects no answer.
    virtual Result<void> send(const Address& to, Bytes mad, milliseconds timeout, unsigned retries) = 0;

    // Nothing if `until` comes first, or a signal does.
    virtual Result<std::optional<Arrival>> receive(Instant until) = 0;
};

}  // namespace diag
